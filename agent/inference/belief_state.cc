#include "agent/inference/belief_state.h"

#include <absl/algorithm/container.h>

#include <utility>

#include "agent/base/store.h"
#include "agent/inference/belief_wire.h"

namespace sepset {

BeliefState::BeliefState(std::shared_ptr<const Subnet> subnet, EvidenceSource evidence)
    : subnet_(std::move(subnet)), evidence_(std::move(evidence)), evaluation_(*subnet_) {}

BeliefState::BeliefState(std::shared_ptr<const Subnet> subnet, Batch batch)
    : subnet_(std::move(subnet)),
      batch_(batch.id),
      queried_(std::move(batch.queried)),
      stop_(std::move(batch.stop)),
      evidence_(FixedEvidence(std::move(batch.cases))),
      evaluation_(*subnet_, queried_) {}

v1::Scope BeliefState::scope() const {
  v1::Scope scope;
  scope.set_compilation(subnet_->neighbourhood().compilation());
  scope.set_batch(batch_);
  return scope;
}

void BeliefState::NotifyChange() const {
  if (!is_batch() && options().on_change) options().on_change();
}

void BeliefState::ReleaseEvidenceLocked() {
  released_at_ = Now();  // Read first, so that the evidence is at least as recent.
  released_ = evidence_();
  if (explained_ != nullptr && explained_ != released_) {
    explained_ = nullptr;
    links_.NoteInputChanged(kNoLink);
  }
}

void BeliefState::ReleaseEvidence() {
  const MutexLock lock(mutex_);
  ReleaseEvidenceLocked();
}

absl::StatusOr<std::vector<std::optional<v1::Report>>> BeliefState::MakeReportsLocked(
    const std::vector<int>& links, bool only_changes) {
  if (options().live) ReleaseEvidenceLocked();
  SEPSET_ASSIGN_OR_RETURN(const auto beliefs,
                          evaluation_.OutgoingBeliefs(*released_, links, stop_));
  auto reports =
      links_.MakeReports(links, beliefs, {released_at_, released_->some_ignored}, only_changes);
  if (is_batch()) {
    for (const int link : links) links_[link].ForgetSent();
  }
  return reports;
}

absl::StatusOr<std::vector<std::optional<v1::Report>>> BeliefState::MakeReports(
    const std::vector<int>& links, bool only_changes) {
  const MutexLock lock(mutex_);
  return MakeReportsLocked(links, only_changes);
}

absl::StatusOr<v1::Report> BeliefState::MakeReplyReport(int link, uint64_t held_version) {
  const MutexLock lock(mutex_);
  links_[link].NoteDelivered(held_version);
  SEPSET_ASSIGN_OR_RETURN(auto reports, MakeReportsLocked({link}, /*only_changes=*/false));
  return *std::move(reports[0]);
}

absl::StatusOr<bool> BeliefState::Receive(int link, const v1::Report& report, bool relay) {
  std::shared_ptr<const Belief> belief;
  if (report.has_belief()) {
    SEPSET_ASSIGN_OR_RETURN(belief, ReadBelief(*subnet_, link, case_count_, report.belief()));
  }
  {
    using enum LinkState::Receipt;
    const MutexLock lock(mutex_);
    const LinkState::Receipt receipt = links_[link].Receive(report, Now());
    if (receipt == kNothingNew || receipt == kUnusable) return receipt == kNothingNew;
    if (receipt == kNewBelief) {
      evaluation_.SetBelief(link, std::move(belief));
      if (explained_ != nullptr) links_.NoteInputChanged(link);
    }
    unsaved_[link] = true;
    if (relay) links_.ScheduleRelay();
  }
  NotifyChange();
  return true;
}

void BeliefState::NoteClock(int link, const v1::ClockReading& reading) {
  const MutexLock lock(mutex_);
  links_[link].NoteClock(reading, Now());
}

uint64_t BeliefState::held_version(int link) const {
  const MutexLock lock(mutex_);
  return links_[link].held_version();
}

void BeliefState::MarkLinkDown(int link, absl::Time called_at) {
  if (const MutexLock lock(mutex_); !links_[link].MarkDown(called_at)) return;
  NotifyChange();
}

void BeliefState::MarkLinkUp(int link, uint64_t held_version) {
  const MutexLock lock(mutex_);
  links_[link].NoteDelivered(held_version);
  links_[link].set_missed_reports(false);
}

void BeliefState::RetryLink(int link) {
  const MutexLock lock(mutex_);
  links_[link].set_missed_reports(true);
}

void BeliefState::ExpectContactBy(absl::Time time) {
  const MutexLock lock(mutex_);
  links_.ExpectContactBy(time);
}

std::vector<int> BeliefState::LinksToRetry() const {
  const MutexLock lock(mutex_);
  return links_.LinksToRetry();
}

bool BeliefState::BeginCollect(bool rejoining) {
  const MutexLock lock(mutex_);
  return links_.BeginCollect(rejoining);
}

void BeliefState::EndCollect() {
  if (const MutexLock lock(mutex_); !links_.EndCollect()) return;
  NotifyChange();
}

void BeliefState::ScheduleRelay() {
  {
    const MutexLock lock(mutex_);
    links_.ScheduleRelay();
  }
  NotifyChange();
}

bool BeliefState::TakeRelayDue() {
  const MutexLock lock(mutex_);
  return links_.TakeRelayDue();
}

absl::StatusOr<BeliefState::QueryResult> BeliefState::Query(std::span<const VariableId> variables,
                                                            const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  Snapshot inputs{evidence_(), evaluation_.beliefs(), links_.freshness()};
  SEPSET_ASSIGN_OR_RETURN(Answer answer, evaluation_.Query(*inputs.evidence, variables, stop));
  return QueryResult{std::move(answer), std::move(inputs)};
}

BeliefState::Snapshot BeliefState::TakeSnapshot() const {
  const MutexLock lock(mutex_);
  return {evidence_(), evaluation_.beliefs(), links_.freshness()};
}

Freshness BeliefState::freshness() const {
  const MutexLock lock(mutex_);
  return links_.freshness();
}

BeliefState::InputVersion BeliefState::input_version() const {
  const MutexLock lock(mutex_);
  return {evidence_(), evaluation_.beliefs_changed()};
}

void BeliefState::NoteExplanation(const InputVersion& inputs) {
  const MutexLock lock(mutex_);
  links_.NoteExplanation();
  // A belief may have changed during the collect, or the evidence since an earlier explanation.
  if (inputs.beliefs_changed != evaluation_.beliefs_changed() ||
      (explained_ != nullptr && explained_ != inputs.evidence)) {
    links_.NoteInputChanged(kNoLink);
  }
  explained_ = inputs.evidence;
}

bool BeliefState::IsImpossible() {
  const MutexLock lock(mutex_);
  const std::shared_ptr<const OwnEvidence> evidence = evidence_();
  const LinkBeliefs& beliefs = evaluation_.beliefs();
  // This shortcut spares an agent that only answers batches from allocating the session's tables.
  if (evidence->none() && absl::c_count(beliefs, nullptr) == beliefs.size()) return false;
  return evaluation_.IsImpossible(*evidence, beliefs);
}

bool BeliefState::IsImpossible(const Cases& evidence, const LinkBeliefs& beliefs) {
  const MutexLock lock(mutex_);
  return evaluation_.IsImpossible(evidence, beliefs);
}

int64_t BeliefState::tables_computed() const {
  const MutexLock lock(mutex_);
  return evaluation_.tables_computed();
}

std::optional<v1::StoredBelief> BeliefState::TakeUnsaved(int link) {
  const MutexLock lock(mutex_);
  if (!unsaved_[link]) return std::nullopt;
  unsaved_[link] = false;
  v1::StoredBelief stored = links_.ToStored(link);
  WriteBelief(*evaluation_.beliefs()[link], stored.mutable_report()->mutable_belief());
  return stored;
}

absl::Status BeliefState::SaveBeliefs(Store& store) {
  const MutexLock save_lock(save_mutex_);
  for (int link = 0; link < subnet_->neighbourhood().size(); ++link) {
    const std::optional<v1::StoredBelief> belief = TakeUnsaved(link);
    absl::Status status = belief ? store.SaveBelief(*belief) : absl::OkStatus();
    if (status.ok()) continue;
    const MutexLock lock(mutex_);
    unsaved_[link] = true;
    return status;
  }
  return absl::OkStatus();
}

void BeliefState::Restore(std::span<const v1::StoredBelief> beliefs) {
  const Neighbourhood& neighbourhood = subnet_->neighbourhood();
  const MutexLock lock(mutex_);
  for (const v1::StoredBelief& stored : beliefs) {
    const int link = neighbourhood.LinkTo(stored.neighbour());
    if (link == kNoLink || stored.compilation() != neighbourhood.compilation()) continue;
    // A damaged belief is skipped, and answers then say that the neighbour was never heard from.
    const auto belief = ReadBelief(*subnet_, link, case_count_, stored.report().belief());
    if (!belief.ok()) continue;
    evaluation_.SetBelief(link, *belief);
    links_.Restore(link, stored);
  }
  for (int link = 0; link < neighbourhood.size(); ++link)
    links_[link].MarkDown(absl::InfiniteFuture());
}

}  // namespace sepset
