// All that an agent knows of the live system, or of one batch of hypothetical cases.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "agent/inference/evaluation.h"
#include "agent/inference/evidence_store.h"
#include "agent/inference/link_states.h"
#include "common/base/mutex.h"

namespace sepset {

class Store;

// Keeps the numbers (Evaluation) and the state of the links (LinkStates) under one lock, so that
// every answer and message states the age of the very beliefs that it was computed from.
//
// A belief sent depends only on the agent's evidence and on the beliefs from its other links, and a
// belief received replaces the last. Repeats, restarts and retractions therefore need no undoing.
// It makes no calls: Communication does. Thread-safe.
class BeliefState {
 public:
  // The inputs of an answer, at one moment.
  struct Snapshot {
    std::shared_ptr<const OwnEvidence> evidence;
    LinkBeliefs beliefs;
    Freshness freshness;
  };
  struct QueryResult {
    Answer answer;
    Snapshot inputs;
  };
  // Equal for as long as neither the evidence nor any neighbour's belief changes.
  struct InputVersion {
    std::shared_ptr<const Cases> evidence;
    int64_t beliefs_changed = 0;
    friend bool operator==(const InputVersion&, const InputVersion&) = default;
  };
  struct Batch {
    uint64_t id = 0;
    Cases cases;
    std::vector<VariableId> queried;
    std::stop_token stop;
  };

  // For the live evidence.
  BeliefState(std::shared_ptr<const Subnet> subnet, EvidenceSource evidence);
  BeliefState(std::shared_ptr<const Subnet> subnet, Batch batch);

  const Subnet& subnet() const { return *subnet_; }
  bool is_batch() const { return batch_ != 0; }
  // Cancels a batch's work. It is never set for the live evidence.
  const std::stop_token& stop() const { return stop_; }
  // The variables that a batch is asked about.
  const std::vector<VariableId>& queried() const { return queried_; }
  v1::Scope scope() const;
  v1::ClockReading clock() const { return incarnation_.ReadingAt(Now()); }

  // Sending. These fail only if the batch is stopped.

  // Lets the present evidence into the beliefs that are sent. Until the next call, later
  // observations stay out of them, unless the agent is configured as live.
  void ReleaseEvidence();
  // The reports for some links. With `only_changes`, a link that has nothing to learn gets none.
  absl::StatusOr<std::vector<std::optional<v1::Report>>> MakeReports(const std::vector<int>& links,
                                                                     bool only_changes);
  // The report for a neighbour that has called, and has said which version it holds.
  absl::StatusOr<v1::Report> MakeReplyReport(int link, uint64_t held_version);

  // Receiving.

  // Takes in a neighbour's report, unless a later one is held. False if it cannot be used and must
  // be sent again. With `relay`, any news in it is scheduled to be passed on.
  absl::StatusOr<bool> Receive(int link, const v1::Report& report, bool relay = false);
  void NoteClock(int link, const v1::ClockReading& reading);
  // The version of the neighbour's belief that is held here.
  uint64_t held_version(int link) const;

  // Failures and relaying. LinkStates describes those that have no comment here.

  // A call over the link has failed. The agents behind it are stale until a report arrives, unless
  // one has arrived since `called_at`.
  void MarkLinkDown(int link, absl::Time called_at = absl::InfiniteFuture());
  // A call has succeeded, and the neighbour holds this version of this agent's belief.
  void MarkLinkUp(int link, uint64_t held_version);
  // Adds the link to LinksToRetry, without calling anything stale.
  void RetryLink(int link);
  void ExpectContactBy(absl::Time time);
  std::vector<int> LinksToRetry() const;
  bool BeginCollect(bool rejoining);
  void EndCollect();
  void ScheduleRelay();
  bool TakeRelayDue();

  // Answering.

  // Uses all of the agent's own evidence, whether or not it has been released.
  absl::StatusOr<QueryResult> Query(std::span<const VariableId> variables,
                                    const std::stop_token& stop);
  Snapshot TakeSnapshot() const;
  Freshness freshness() const;
  InputVersion input_version() const;
  // An explanation has been collected from these inputs. The first change to them will give the
  // outgoing beliefs new versions, so that the other agents drop their parts of it too.
  void NoteExplanation(const InputVersion& inputs);

  // For the live evidence only.

  // Whether the evidence and beliefs have probability zero: those held, or those passed in.
  bool IsImpossible();
  bool IsImpossible(const Cases& evidence, const LinkBeliefs& beliefs);
  int64_t tables_computed() const;
  // Stores the beliefs that have changed. One that fails is tried again by the next call.
  absl::Status SaveBeliefs(Store& store);
  // After a restart: marks every link as down, and uses the stored beliefs until new ones arrive.
  void Restore(std::span<const v1::StoredBelief> beliefs);

 private:
  const AgentOptions& options() const { return subnet_->neighbourhood().options(); }
  absl::Time Now() const { return options().clock->Steady(); }
  void NotifyChange() const ABSL_LOCKS_EXCLUDED(mutex_);
  std::optional<v1::StoredBelief> TakeUnsaved(int link);

  void ReleaseEvidenceLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<std::vector<std::optional<v1::Report>>> MakeReportsLocked(
      const std::vector<int>& links, bool only_changes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::shared_ptr<const Subnet> subnet_;
  const uint64_t batch_ = 0;
  const std::vector<VariableId> queried_;
  const std::stop_token stop_;
  const EvidenceSource evidence_;
  const int case_count_ = evidence_()->size();
  const Incarnation incarnation_{options().random() | 1, Now()};

  Mutex save_mutex_;  // Keeps an older belief from being stored after a newer one.
  mutable Mutex mutex_;
  Evaluation evaluation_ ABSL_GUARDED_BY(mutex_);
  LinkStates links_ ABSL_GUARDED_BY(mutex_) = {subnet_->neighbourhood(), incarnation_};
  // The evidence in the beliefs that are sent, and a time at which it was current.
  absl::Time released_at_ ABSL_GUARDED_BY(mutex_) = incarnation_.began;
  std::shared_ptr<const OwnEvidence> released_ ABSL_GUARDED_BY(mutex_) = evidence_();
  // The evidence of the last explanation. Null if there is none, or other evidence has been
  // released.
  std::shared_ptr<const Cases> explained_ ABSL_GUARDED_BY(mutex_);
  std::vector<bool> unsaved_ ABSL_GUARDED_BY(mutex_) =
      std::vector<bool>(subnet_->neighbourhood().size());
};

}  // namespace sepset
