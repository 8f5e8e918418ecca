// All that an agent knows of the live system, or of one batch of hypothetical cases: its own
// evidence, and the latest belief from each neighbour.
#pragma once

#include <absl/time/time.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "agent/inference/subnet.h"
#include "sepset/v1/peer.pb.h"
#include "sepset/v1/stored.pb.h"

namespace sepset {

class Store;

// How far the neighbours' beliefs can be trusted to be current.
struct Freshness {
  std::vector<v1::Stale> stale;
  // The time by which every neighbour had last been heard; unset if one never was, or none exists.
  std::optional<absl::Time> communicated_at;
  int64_t beliefs_changed = 0;  // How often any of them has been replaced.
};

// A belief sent is a pure function of the evidence and of the beliefs from the other links, and one
// heard replaces the last, so repeats, restarts and retractions need no undoing. Makes no calls.
// Thread-safe.
class Situation {
 public:
  using EvidenceSource = std::function<std::shared_ptr<const Cases>()>;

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

  // The live situation, which recomputes only what changes. Its reports outrank those of every
  // earlier `incarnation`.
  Situation(std::shared_ptr<const Subnet> subnet, EvidenceSource evidence, uint64_t incarnation);
  // A batch, whose marginals of `queried` come out of the same pass as its last beliefs.
  Situation(std::shared_ptr<const Subnet> subnet, uint64_t batch, Cases cases,
            std::vector<VariableId> queried);

  const Subnet& subnet() const { return *subnet_; }
  bool live() const { return session_ != nullptr; }
  v1::Scope scope() const;
  std::shared_ptr<const Cases> evidence() const { return evidence_(); }
  // The variables that a batch is asked about.
  const std::vector<VariableId>& queried() const { return queried_; }

  // The reports for some links. With `only_changes`, a link that has nothing to learn gets none.
  std::vector<std::optional<v1::Report>> Tell(const std::vector<int>& links, bool only_changes);
  // The report for a neighbour that has called, and says which version it holds. A link that works
  // only that way stays lost.
  v1::Report Reply(int link, uint64_t held_version);
  // Takes in a neighbour's report, unless it is late, or leaves out a belief that is not held.
  absl::Status Hear(int link, const v1::Report& report);
  // A call over the link has failed. What lies beyond it is stale until it is heard again, unless
  // it has been since the call began.
  void Lose(int link, absl::Time called_at = absl::InfiniteFuture());
  // Reports get through again, and the neighbour holds this version of this agent's belief.
  void Regain(int link, uint64_t held_version);
  // Those over which beliefs have yet to pass both ways again, in ascending order.
  std::vector<int> LostLinks() const;

  // The version of the neighbour's belief that is held here.
  uint64_t held_version(int link) const;

  Conclusion Conclude(std::span<const VariableId> variables);
  Freshness freshness() const;
  Knowledge knowledge() const;
  int64_t tables_computed() const;

  // Stores the beliefs that have changed. One that fails is due again at the next call.
  absl::Status SaveBeliefs(Store& store);
  // After a restart: every link is lost, and those with a stored belief go on with it.
  void Restore(std::span<const v1::StoredBelief> beliefs);

 private:
  struct Inbox {
    uint64_t sequence = 0;
    uint64_t version = 0;
    std::vector<v1::Stale> stale;
    std::optional<absl::Time> heard_at;
    bool lost = false;
    bool unsaved = false;
  };
  struct Outbox {
    std::shared_ptr<const Belief> belief;
    uint64_t sequence = 0;
    uint64_t version = 0;
    uint64_t version_delivered = 0;
    std::vector<std::string> stale_told;
    bool lost = false;  // The neighbour may have missed a report.
  };

  std::optional<v1::StoredBelief> TakeUnsaved(int link);

  // These need the mutex to be held.
  Answer Evaluate(Question question);
  void AddStale(int link, std::vector<v1::Stale>& stale) const;
  Freshness CurrentFreshness() const;

  const std::shared_ptr<const Subnet> subnet_;
  const uint64_t batch_ = 0;
  const EvidenceSource evidence_;
  const int case_count_ = 1;
  const std::vector<VariableId> queried_;
  const std::unique_ptr<Engine::Session> session_;

  std::mutex save_mutex_;     // Keeps an older belief from being stored after a newer.
  mutable std::mutex mutex_;  // Guards the session's tables, and all below.
  std::vector<std::shared_ptr<const Belief>> beliefs_;
  std::vector<Inbox> inboxes_;
  std::vector<Outbox> outboxes_;
  int64_t beliefs_changed_ = 0;
  std::optional<Answer> batch_answer_;
};

}  // namespace sepset
