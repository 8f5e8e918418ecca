#include "agent/inference/link_states.h"

#include <algorithm>
#include <utility>

#include "agent/base/dates.h"
#include "common/rpc/timestamp.h"

namespace sepset {

LinkStates::LinkStates(const Neighbourhood& neighbourhood, Incarnation self)
    : neighbourhood_(neighbourhood),
      began_(self.began),
      links_(neighbourhood.size(), LinkState(self)) {}

// The age of the belief for a link leaves out what came over that link. To keep the work linear
// in the number of links, the two oldest times and the few stale agents are found first.
std::vector<EvidenceAge> LinkStates::AgesFor(const std::vector<int>& links, OwnBasis own) const {
  int oldest_link = kNoLink;
  absl::Time oldest = own.as_of;
  absl::Time second_oldest = own.as_of;
  std::vector<StalePart> stale;
  if (own.ignores_evidence) stale.push_back({neighbourhood_.name(), began_, true});
  std::vector<int> link_of_part(stale.size(), kNoLink);
  for (int link = 0; link < links_.size(); ++link) {
    links_[link].AddStale(neighbourhood_.link(link).neighbour(), stale);
    link_of_part.resize(stale.size(), link);
    if (!links_[link].age()) continue;
    absl::Time as_of = links_[link].age()->as_of;
    if (as_of < oldest) {
      std::swap(as_of, oldest);
      oldest_link = link;
    }
    second_oldest = std::min(second_oldest, as_of);
  }

  std::vector<EvidenceAge> ages;
  ages.reserve(links.size());
  for (const int link : links) {
    EvidenceAge& age = ages.emplace_back(EvidenceAge{link == oldest_link ? second_oldest : oldest});
    for (size_t part = 0; part < stale.size(); ++part) {
      if (link_of_part[part] != link) age.stale.push_back(stale[part]);
    }
  }
  return ages;
}

std::vector<std::optional<v1::Report>> LinkStates::MakeReports(
    const std::vector<int>& links, std::span<const std::shared_ptr<const Belief>> beliefs,
    OwnBasis own, bool only_changes) {
  std::vector<EvidenceAge> ages = AgesFor(links, own);
  const uint64_t version = neighbourhood_.options().random() | 1;
  const absl::Time now = clock().Steady();
  std::vector<std::optional<v1::Report>> reports(links.size());
  for (size_t i = 0; i < links.size(); ++i) {
    LinkState& link = links_[links[i]];
    if (only_changes && !link.IsNews(beliefs[i], ages[i])) continue;
    reports[i] = link.MakeReport(beliefs[i], std::move(ages[i]), version, now);
  }
  return reports;
}

Freshness LinkStates::freshness() const {
  std::vector<StalePart> stale;
  std::optional<absl::Time> as_of;
  for (int link = 0; link < links_.size(); ++link) {
    links_[link].AddStale(neighbourhood_.link(link).neighbour(), stale);
    const std::optional<EvidenceAge>& age = links_[link].age();
    const std::optional<absl::Time> side = age ? std::optional(age->as_of) : std::nullopt;
    if (link == 0 || side < as_of) as_of = side;  // An unset time sorts first.
  }
  Freshness freshness;
  if (as_of) freshness.communicated_at = DateOf(clock(), *as_of);
  for (StalePart& part : stale) {
    v1::Stale& dated = freshness.stale.emplace_back();
    dated.set_agent(std::move(part.agent));
    dated.set_ignores_evidence(part.ignores_evidence);
    if (part.since) *dated.mutable_since() = DateOf(clock(), *part.since);
  }
  return freshness;
}

void LinkStates::NoteExplanation() {
  for (LinkState& link : links_) link.NoteExplanation();
}

void LinkStates::NoteInputChanged(int source) {
  for (int link = 0; link < links_.size(); ++link) {
    if (link != source) links_[link].NoteInputChanged();
  }
}

std::vector<int> LinkStates::LinksToRetry() const {
  // During a collect, a neighbour that has said nothing may still be sending a large belief.
  const bool overdue = collects_under_way_ == 0 && clock().Steady() >= contact_due_;
  std::vector<int> links;
  for (int link = 0; link < links_.size(); ++link) {
    if (links_[link].down() || (overdue && !links_[link].contacted())) links.push_back(link);
  }
  return links;
}

bool LinkStates::BeginCollect(bool rejoining) {
  if (rejoining && collects_under_way_ > 0) {
    relay_after_collect_ = true;
    return false;
  }
  ++collects_under_way_;
  return true;
}

bool LinkStates::EndCollect() {
  if (--collects_under_way_ > 0 || !std::exchange(relay_after_collect_, false)) return false;
  ScheduleRelay();
  return true;
}

v1::StoredBelief LinkStates::ToStored(int link) const {
  const EvidenceAge& age = *links_[link].age();
  v1::StoredBelief stored;
  stored.set_compilation(neighbourhood_.compilation());
  stored.set_neighbour(neighbourhood_.link(link).neighbour());
  WriteHeardAt(clock(), age.as_of, &stored);
  stored.mutable_report()->set_version(links_[link].held_version());
  WriteEvidenceAge(age, age.as_of, stored.mutable_report());
  return stored;
}

void LinkStates::Restore(int link, const v1::StoredBelief& stored) {
  EvidenceAge age = ReadEvidenceAge(stored.report(), ReadHeardAt(clock(), stored));
  // Release 0.1 stored the stale parts with dates.
  for (const v1::Stale& part : stored.report().stale()) {
    if (part.has_since()) {
      age.as_of = std::min(age.as_of, FromTimestamp(part.since()) - clock().DateOffset());
    } else {
      age.stale.push_back({part.agent()});
    }
  }
  links_[link].Restore(stored.report().version(), std::move(age));
}

}  // namespace sepset
