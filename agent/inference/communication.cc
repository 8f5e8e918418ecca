#include "agent/inference/communication.h"

#include <absl/algorithm/container.h>
#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_join.h>

#include <utility>

namespace sepset {

Communication::Communication(BeliefState& belief_state, std::vector<std::string> unreachable,
                             absl::Time deadline)
    : belief_state_(belief_state),
      neighbourhood_(belief_state.subnet().neighbourhood()),
      unreachable_(std::move(unreachable)),
      is_unreachable_(unreachable_.begin(), unreachable_.end()),
      deadline_(deadline) {}

// A collect gets only half of the time that is left, so that the distribute still has time if a
// frozen agent makes the collect wait until its deadline.
absl::Time Communication::Halfway() const {
  const absl::Time now = Now();
  return now + (deadline_ - now) / 2;
}

std::vector<std::string> Communication::RunAsRoot() {
  const std::vector<int> links = neighbourhood_.LinksBut(kNoLink);
  CollectAndRelease(links, /*rejoining=*/false, Halfway());
  for (const v1::Stale& stale : belief_state_.freshness().stale) {
    if (!stale.ignores_evidence()) NoteUnreachable(stale.agent());
  }
  Distribute(links, Distribution::kToAll);
  return unreachable_;
}

absl::Status Communication::Refresh(bool heartbeat) {
  const std::vector<int> down = belief_state_.LinksToRetry();
  Collect(down, /*rejoining=*/true, Halfway());
  const bool rejoined = unreachable_.size() < down.size();
  if (rejoined) {
    std::vector<int> others = neighbourhood_.LinksBut(kNoLink);
    std::erase_if(others, [&](int link) { return absl::c_binary_search(down, link); });
    CollectAndRelease(others, /*rejoining=*/true, Halfway());
  }
  if (rejoined || heartbeat)
    Distribute(neighbourhood_.LinksBut(kNoLink), Distribution::kToNeighbours);
  return Outcome();
}

absl::Status Communication::Push() {
  if (!belief_state_.TakeRelayDue() && !neighbourhood_.options().live) return absl::OkStatus();
  Distribute(neighbourhood_.LinksBut(kNoLink), Distribution::kOnlyChanges);
  // If a link has just failed, the other neighbours must be told that its side is stale.
  if (!causes_.empty()) Distribute(neighbourhood_.LinksBut(kNoLink), Distribution::kOnlyChanges);
  return Outcome();
}

absl::Status Communication::AnswerCollect(int caller, const v1::CollectBeliefRequest& request,
                                          v1::CollectBeliefResponse* response) {
  belief_state_.NoteClock(caller, request.clock());
  CollectAndRelease(neighbourhood_.LinksBut(caller), request.rejoining(), deadline_);
  belief_state_.MarkLinkUp(caller, request.held_version());
  SEPSET_ASSIGN_OR_RETURN(*response->mutable_report(),
                          belief_state_.MakeReplyReport(caller, request.held_version()));
  response->set_held_version(belief_state_.held_version(caller));
  // No full distribute follows such a collect, so this agent must pass on what it has gathered.
  if (request.rejoining()) belief_state_.ScheduleRelay();
  return absl::OkStatus();
}

absl::Status Communication::AnswerDistribute(int caller, const v1::DistributeBeliefRequest& request,
                                             v1::DistributeBeliefResponse* response) {
  // With `only_changes`, passing the news on is left to Push, so that the news from many neighbours
  // goes out in one message.
  SEPSET_ASSIGN_OR_RETURN(const bool usable,
                          belief_state_.Receive(caller, request.report(),
                                                /*relay=*/request.only_changes()));
  if (usable && !request.only_changes()) {
    const size_t known = unreachable_.size();
    Distribute(neighbourhood_.LinksBut(caller), Distribution::kToAll);
    response->mutable_unreachable()->Add(unreachable_.begin() + known, unreachable_.end());
  }
  if (usable && request.has_held_version() && neighbourhood_.options().live) {
    SEPSET_ASSIGN_OR_RETURN(*response->mutable_report(),
                            belief_state_.MakeReplyReport(caller, request.held_version()));
  }
  response->set_resend(!usable);
  response->set_held_version(belief_state_.held_version(caller));
  *response->mutable_clock() = belief_state_.clock();
  return absl::OkStatus();
}

void Communication::CollectAndRelease(const std::vector<int>& links, bool rejoining,
                                      absl::Time deadline) {
  if (belief_state_.BeginCollect(rejoining)) {
    const absl::Cleanup end = [this] { belief_state_.EndCollect(); };
    Collect(links, rejoining, deadline);
  }
  belief_state_.ReleaseEvidence();
}

void Communication::Collect(std::vector<int> links, bool rejoining, absl::Time deadline) {
  DropUnreachable(links);
  // The inner call returns the links whose report was unusable, and the outer tries those again.
  FailIfStillRefused(CallCollect(CallCollect(links, rejoining, deadline), rejoining, deadline));
}

std::vector<int> Communication::CallCollect(const std::vector<int>& links, bool rejoining,
                                            absl::Time deadline) {
  if (links.empty()) return {};
  const v1::ClockReading clock = belief_state_.clock();
  std::vector<Exchange<v1::CollectBeliefRequest, v1::CollectBeliefResponse>> exchanges;
  for (const int link : links) {
    auto& exchange = exchanges.emplace_back();
    exchange.link = link;
    *exchange.request.mutable_scope() = belief_state_.scope();
    *exchange.request.mutable_clock() = clock;
    exchange.request.set_rejoining(rejoining);
    exchange.request.set_held_version(belief_state_.held_version(link));
    exchange.request.mutable_unreachable()->Add(unreachable_.begin(), unreachable_.end());
  }
  const absl::Time called_at = Now();
  neighbourhood_.CallAll(exchanges, deadline);

  std::vector<int> again;
  for (auto& [link, request, response, status] : exchanges) {
    const absl::StatusOr<bool> usable =
        status.ok() ? belief_state_.Receive(link, response.report()) : status;
    if (!usable.ok()) {
      Fail(link, called_at, usable.status());
    } else if (*usable) {
      belief_state_.MarkLinkUp(link, response.held_version());
    } else {
      again.push_back(link);
    }
  }
  return again;
}

void Communication::Distribute(std::vector<int> links, Distribution distribution) {
  DropUnreachable(links);
  if (distribution == Distribution::kOnlyChanges) {
    const std::vector<int> down = belief_state_.LinksToRetry();
    std::erase_if(links, [&](int link) { return absl::c_binary_search(down, link); });
  }
  // A report that was refused is due again, whether or not it has changed since.
  const Distribution again =
      distribution == Distribution::kOnlyChanges ? Distribution::kToNeighbours : distribution;
  FailIfStillRefused(CallDistribute(CallDistribute(links, distribution), again));
}

std::vector<int> Communication::CallDistribute(const std::vector<int>& links,
                                               Distribution distribution) {
  if (links.empty()) return {};
  auto made = belief_state_.MakeReports(links, distribution == Distribution::kOnlyChanges);
  if (!made.ok()) {
    for (const int link : links) Fail(link, Now(), made.status());
    return {};
  }
  std::vector<std::optional<v1::Report>>& reports = *made;
  std::vector<Exchange<v1::DistributeBeliefRequest, v1::DistributeBeliefResponse>> exchanges;
  for (size_t i = 0; i < links.size(); ++i) {
    if (!reports[i]) continue;
    auto& exchange = exchanges.emplace_back();
    exchange.link = links[i];
    *exchange.request.mutable_scope() = belief_state_.scope();
    *exchange.request.mutable_report() = *std::move(reports[i]);
    exchange.request.mutable_unreachable()->Add(unreachable_.begin(), unreachable_.end());
    exchange.request.set_only_changes(distribution != Distribution::kToAll);
    // Asks for the neighbour's report in return, in case its own calls do not get through.
    if (distribution == Distribution::kToNeighbours && neighbourhood_.options().live) {
      exchange.request.set_held_version(belief_state_.held_version(links[i]));
    }
  }
  const absl::Time called_at = Now();
  neighbourhood_.CallAll(exchanges, deadline_);

  std::vector<int> again;
  for (auto& [link, request, response, status] : exchanges) {
    if (status.ok() && response.has_report()) {
      status = belief_state_.Receive(link, response.report()).status();
    }
    if (!status.ok()) {
      Fail(link, called_at, status);
      continue;
    }
    belief_state_.NoteClock(link, response.clock());
    belief_state_.MarkLinkUp(link, response.held_version());
    if (response.resend()) again.push_back(link);
    for (const std::string& agent : response.unreachable()) NoteUnreachable(agent);
  }
  return again;
}

void Communication::FailIfStillRefused(const std::vector<int>& links) {
  for (const int link : links) {
    Fail(
        link, Now(),
        Unavailable("{} and {} could not agree on the latest belief; do both run the same release?",
                    neighbourhood_.name(), neighbourhood_.link(link).neighbour()));
  }
}

void Communication::DropUnreachable(std::vector<int>& links) {
  std::erase_if(links, [&](int link) {
    if (!is_unreachable_.contains(neighbourhood_.link(link).neighbour())) return false;
    belief_state_.MarkLinkDown(link);
    return true;
  });
}

void Communication::Fail(int link, absl::Time called_at, const absl::Status& cause) {
  belief_state_.MarkLinkDown(link, called_at);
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
