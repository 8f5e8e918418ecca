#include "agent/inference/communication.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_join.h>

#include <utility>

#include "common/base/clock.h"

namespace sepset {

Communication::Communication(Situation& situation, std::vector<std::string> unreachable,
                             absl::Time deadline)
    : situation_(situation),
      neighbourhood_(situation.subnet().neighbourhood()),
      unreachable_(std::move(unreachable)),
      is_unreachable_(unreachable_.begin(), unreachable_.end()),
      deadline_(deadline) {}

// A frozen agent may use up the collect's time, and the others must still get their distribute.
absl::Time Communication::Halfway() const {
  const absl::Time now = SteadyNow();
  return now + (deadline_ - now) / 2;
}

std::vector<std::string> Communication::Lead() {
  const std::vector<int> links = neighbourhood_.LinksBut(kNoLink);
  Collect(links, Halfway());
  for (const v1::Stale& stale : situation_.freshness().stale) NoteUnreachable(stale.agent());
  Distribute(links, Reach::kAll);
  return unreachable_;
}

absl::Status Communication::Refresh(bool greet) {
  const std::vector<int> lost = situation_.LostLinks();
  Collect(lost, Halfway());
  const bool rejoined = unreachable_.size() < lost.size();
  if (rejoined) {
    // Those who hear next will date what they hear to now, so all of it must be current.
    std::vector<int> others = neighbourhood_.LinksBut(kNoLink);
    std::erase_if(others, [&](int link) { return absl::c_binary_search(lost, link); });
    Collect(others, Halfway());
  }
  if (rejoined || greet) Distribute(neighbourhood_.LinksBut(kNoLink), Reach::kNeighbours);
  return Outcome();
}

absl::Status Communication::Push() {
  Distribute(neighbourhood_.LinksBut(kNoLink), Reach::kOnlyChanges);
  return Outcome();
}

absl::Status Communication::Answer(int caller, const v1::CollectBeliefRequest& request,
                                   v1::CollectBeliefResponse* response) {
  Collect(neighbourhood_.LinksBut(caller), deadline_);
  situation_.Regain(caller, request.held_version());
  *response->mutable_report() = *std::move(situation_.Tell({caller}, /*only_changes=*/false)[0]);
  response->set_held_version(situation_.held_version(caller));
  return absl::OkStatus();
}

absl::Status Communication::Answer(int caller, const v1::DistributeBeliefRequest& request,
                                   v1::DistributeBeliefResponse* response) {
  SEPSET_RETURN_IF_ERROR(situation_.Hear(caller, request.report()));
  response->set_held_version(situation_.held_version(caller));
  // Otherwise the caller will try again, with its belief.
  if (response->held_version() < request.report().version()) return absl::OkStatus();

  const size_t known = unreachable_.size();
  Distribute(neighbourhood_.LinksBut(caller),
             request.only_changes() ? Reach::kOnlyChanges : Reach::kAll);
  response->mutable_unreachable()->Add(unreachable_.begin() + known, unreachable_.end());
  if (request.has_held_version() && neighbourhood_.options().live) {
    *response->mutable_report() = situation_.Reply(caller, request.held_version());
  }
  return absl::OkStatus();
}

void Communication::Collect(std::vector<int> links, absl::Time deadline) {
  DropUnreachable(links);
  std::vector<Exchange<v1::CollectBeliefRequest, v1::CollectBeliefResponse>> exchanges;
  for (const int link : links) {
    auto& exchange = exchanges.emplace_back();
    exchange.link = link;
    *exchange.request.mutable_scope() = situation_.scope();
    exchange.request.set_held_version(situation_.held_version(link));
    exchange.request.mutable_unreachable()->Add(unreachable_.begin(), unreachable_.end());
  }
  const absl::Time called_at = neighbourhood_.options().clock();
  neighbourhood_.CallAll(exchanges, deadline);

  for (auto& [link, request, response, status] : exchanges) {
    if (status.ok()) status = situation_.Hear(link, response.report());
    if (status.ok()) {
      situation_.Regain(link, response.held_version());
    } else {
      Fail(link, called_at, status);
    }
  }
}

void Communication::Distribute(std::vector<int> links, Reach reach) {
  DropUnreachable(links);
  if (reach == Reach::kOnlyChanges) {
    const std::vector<int> lost = situation_.LostLinks();
    std::erase_if(links, [&](int link) { return absl::c_binary_search(lost, link); });
  }
  Deliver(Deliver(links, reach), reach);
}

std::vector<int> Communication::Deliver(const std::vector<int>& links, Reach reach) {
  std::vector<std::optional<v1::Report>> reports =
      situation_.Tell(links, reach == Reach::kOnlyChanges);
  std::vector<Exchange<v1::DistributeBeliefRequest, v1::DistributeBeliefResponse>> exchanges;
  for (size_t i = 0; i < links.size(); ++i) {
    if (!reports[i]) continue;
    auto& exchange = exchanges.emplace_back();
    exchange.link = links[i];
    *exchange.request.mutable_scope() = situation_.scope();
    *exchange.request.mutable_report() = *std::move(reports[i]);
    exchange.request.mutable_unreachable()->Add(unreachable_.begin(), unreachable_.end());
    exchange.request.set_only_changes(reach != Reach::kAll);
    // An answer alone does not show that the neighbour's own calls get through.
    if (reach == Reach::kNeighbours && neighbourhood_.options().live) {
      exchange.request.set_held_version(situation_.held_version(links[i]));
    }
  }
  const absl::Time called_at = neighbourhood_.options().clock();
  neighbourhood_.CallAll(exchanges, deadline_);

  std::vector<int> lacking;
  for (auto& [link, request, response, status] : exchanges) {
    if (status.ok() && response.has_report()) status = situation_.Hear(link, response.report());
    if (!status.ok()) {
      Fail(link, called_at, status);
      continue;
    }
    situation_.Regain(link, response.held_version());
    if (response.held_version() < request.report().version()) lacking.push_back(link);
    for (const std::string& agent : response.unreachable()) NoteUnreachable(agent);
  }
  return lacking;
}

void Communication::DropUnreachable(std::vector<int>& links) {
  std::erase_if(links, [&](int link) {
    if (!is_unreachable_.contains(neighbourhood_.link(link).neighbour())) return false;
    situation_.Lose(link);
    return true;
  });
}

void Communication::Fail(int link, absl::Time called_at, const absl::Status& cause) {
  situation_.Lose(link, called_at);
  NoteUnreachable(neighbourhood_.link(link).neighbour());
  causes_.push_back(MessageOf(cause));
}

absl::Status Communication::Outcome() const {
  return causes_.empty() ? absl::OkStatus() : Unavailable("{}", absl::StrJoin(causes_, "; "));
}

void Communication::NoteUnreachable(const std::string& agent) {
  if (is_unreachable_.insert(agent).second) unreachable_.push_back(agent);
}

}  // namespace sepset
