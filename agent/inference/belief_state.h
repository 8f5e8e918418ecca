// All that an agent knows of the live system, or of one batch of hypothetical cases: its own
// evidence, and the latest belief from each neighbour.
#pragma once

#include <absl/time/time.h>

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "agent/inference/evidence_store.h"
#include "agent/inference/link_state.h"
#include "agent/inference/subnet.h"
#include "sepset/v1/peer.pb.h"
#include "sepset/v1/stored.pb.h"

namespace sepset {

class Store;

// How far the neighbours' beliefs can be trusted to be current.
struct Freshness {
  std::vector<v1::Stale> stale;
  // No other agent's evidence is older than this. Unset if a neighbour has never been heard, or
  // none exists.
  std::optional<google::protobuf::Timestamp> communicated_at;
  int64_t beliefs_changed = 0;  // How often any of them has been replaced.
  bool has_scale = true;        // None is normalised, so the probability of the evidence is known.
};

// A belief sent is a pure function of the evidence and of the beliefs from the other links, and one
// heard replaces the last, so repeats, restarts and retractions need no undoing. Makes no calls.
// Thread-safe.
class BeliefState {
 public:
  struct Conclusion {
    Answer answer;
    Freshness freshness;
  };

  // All that answers rest on, at one moment.
  struct Knowledge {
    std::shared_ptr<const Cases> evidence;
    std::vector<std::shared_ptr<const Belief>> beliefs;
    Freshness freshness;
  };

  // The live belief state, which recomputes only what changes.
  BeliefState(std::shared_ptr<const Subnet> subnet, EvidenceSource evidence);
  // A batch, whose marginals of `queried` come out of the same pass as its last beliefs.
  BeliefState(std::shared_ptr<const Subnet> subnet, uint64_t batch, Cases cases,
              std::vector<VariableId> queried);

  const Subnet& subnet() const { return *subnet_; }
  bool live() const { return batch_ == 0; }
  v1::Scope scope() const;
  v1::ClockReading clock() const { return incarnation_.ReadingAt(Now()); }
  std::shared_ptr<const Cases> evidence() const { return evidence_(); }
  // The variables that a batch is asked about.
  const std::vector<VariableId>& queried() const { return queried_; }

  // Lets the present evidence into the beliefs that are sent. A live agent's always is.
  void ReleaseEvidence();
  // The reports for some links. With `only_changes`, a link that has nothing to learn gets none.
  std::vector<std::optional<v1::Report>> MakeMessages(const std::vector<int>& links,
                                                      bool only_changes);
  // The report for a neighbour that has called, and says which version it holds.
  v1::Report Reply(int link, uint64_t held_version);
  // Takes in a neighbour's report, unless it is late. False if it must be sent again. With `relay`,
  // any news in it is due to be passed on.
  absl::StatusOr<bool> Hear(int link, const v1::Report& report, bool relay = false);
  void NoteClock(int link, const v1::ClockReading& reading);
  // The version of the neighbour's belief that is held here.
  uint64_t held_version(int link) const;

  // A call over the link has failed. What lies beyond it is stale until it is heard again, unless
  // it has been since the call began.
  void Lose(int link, absl::Time called_at = absl::InfiniteFuture());
  // Reports get through again, and the neighbour holds this version of this agent's belief.
  void Regain(int link, uint64_t held_version);
  // Has the link tried again as if it were lost, but calls nothing stale.
  void Retry(int link);
  // Has the same done for every link over which nothing has come by then.
  void ExpectContactBy(absl::Time time);
  // Those over which beliefs have yet to pass both ways again, in ascending order.
  std::vector<int> LostLinks() const;

  // These two enclose a collect from all sides. Many neighbours may rejoin at once, so a collect
  // for one that is `rejoining` is refused during another, whose results are relayed instead.
  bool BeginCollect(bool rejoining);
  void EndCollect();
  // Whether there is news to relay since the last call.
  bool TakeRelayDue();
  void ScheduleRelay();
  void NoteExplanation(std::shared_ptr<const Cases> evidence, int64_t beliefs_changed);

  Conclusion Conclude(std::span<const VariableId> variables);
  // Whether the evidence and the beliefs held have probability zero.
  bool Impossible();
  // The same of any others, for the live belief state.
  bool Impossible(const Cases& evidence, std::span<const std::shared_ptr<const Belief>> beliefs);
  Freshness freshness() const;
  Knowledge knowledge() const;
  int64_t tables_computed() const;

  // Stores the beliefs that have changed. One that fails is due again at the next call.
  absl::Status SaveBeliefs(Store& store);
  // After a restart: every link is lost, and those with a stored belief go on with it.
  void Restore(std::span<const v1::StoredBelief> beliefs);

 private:
  BeliefState(std::shared_ptr<const Subnet> subnet, uint64_t batch, EvidenceSource evidence,
              std::vector<VariableId> queried);

  const AgentOptions& options() const { return subnet_->neighbourhood().options(); }
  absl::Time Now() const { return options().clock->Steady(); }
  void NotifyChange() const;
  std::optional<v1::StoredBelief> TakeUnsaved(int link);

  // These need the mutex to be held.
  void Release();
  void NoteInputChanged(int source);
  std::vector<std::optional<v1::Report>> Compose(const std::vector<int>& links, bool only_changes);
  std::vector<Basis> BasesFor(const std::vector<int>& links) const;
  Answer Evaluate(const Cases& cases, Question question);
  Freshness CurrentFreshness() const;

  const std::shared_ptr<const Subnet> subnet_;
  const uint64_t batch_;
  const EvidenceSource evidence_;
  const int case_count_;
  const std::vector<VariableId> queried_;
  const Incarnation incarnation_;
  const std::unique_ptr<Engine::Session> session_;

  std::mutex save_mutex_;     // Keeps an older belief from being stored after a newer.
  mutable std::mutex mutex_;  // Guards the session's tables, and all below.
  std::shared_ptr<const OwnEvidence> released_;
  absl::Time released_at_;
  std::shared_ptr<const Cases> explained_;
  std::vector<std::shared_ptr<const Belief>> beliefs_;
  std::vector<LinkState> links_;
  std::vector<bool> unsaved_;  // By link.
  int64_t beliefs_changed_ = 0;
  absl::Time contact_due_ = absl::InfiniteFuture();
  int collects_under_way_ = 0;
  bool relay_after_collect_ = false;
  bool relay_due_ = false;
  std::optional<Answer> batch_answer_;
};

}  // namespace sepset
