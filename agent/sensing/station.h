// An agent at work in a sensor field, on the live readings or on one batch of hypothetical cases.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "agent/inference/evidence_store.h"
#include "agent/sensing/field.h"
#include "common/base/mutex.h"
#include "sepset/v1/stored.pb.h"

namespace sepset {

// A reading or a neighbour's vector is only noted as it arrives. The arithmetic waits until an
// answer or a message needs it, so a burst costs no more than its last item. Thread-safe.
class Station {
 public:
  // The inputs of an answer, at one moment.
  struct Snapshot {
    std::shared_ptr<const Cases> evidence;
    Factor own;
    std::vector<Factor> others;
    std::vector<const Source*> sources;  // By agent, its data in those vectors, or null.
    std::vector<v1::Stale> stale;
    bool exact = false;
    bool has_scale = true;  // No other agent's vector is normalised.
  };

  // `batch` is 0 for live readings. Once a batch is stopped through `stop`, it sends nothing more.
  Station(std::shared_ptr<Field> field, EvidenceSource evidence, uint64_t batch = 0,
          bool explain = false, std::stop_token stop = {});

  const std::stop_token& stop() const { return stop_; }

  // An idle station sends nothing until it has readings, is flushed, or hears from a neighbour.
  void SetIdle() { idle_ = true; }
  // Sends what is due, if the send policy allows, and returns when to try again.
  absl::Time Send(int link, absl::Time deadline);
  // Sends what is due on every link, whatever the send policy.
  absl::Status Flush(const v1::CommunicateRequest& request, v1::CommunicateResponse* response,
                     absl::Time deadline);
  absl::Status Answer(int link, const v1::ShareVectorsRequest& request,
                      v1::ShareVectorsResponse* response);
  // Makes a message due on the link, whether or not the neighbour has anything to learn.
  void RetryLink(int link);

  // Fails only if the batch is stopped.
  absl::StatusOr<Snapshot> TakeSnapshot();
  // The agents whose data should be here, but is missing or may be out of date.
  std::vector<v1::Stale> Stale() const;
  // The steady time at which the oldest of the other agents' data was made. Unset if some is
  // missing.
  std::optional<absl::Time> communicated_at() const;

  // To be called now and then, from one thread. Stores the vectors of each link where they have
  // changed, and says why a link is down, if one is.
  absl::Status Maintain();
  // After a restart, the stored vectors are used, marked as stale, until the neighbours are heard
  // again.
  void Restore(std::span<const v1::StoredBelief> stored);

 private:
  struct Own {
    std::shared_ptr<const OwnEvidence> evidence;
    Factor vector;
  };
  struct Connection {
    absl::Status failure;
    absl::Time retry_at = absl::InfinitePast();
    absl::Time pause_until = absl::InfinitePast();  // By the send policy.
    bool heard = false;  // By this station, rather than one before a restart.
    std::optional<absl::Time> heard_at;
    std::vector<Factor> saved;

    absl::Time next_send_at() const { return std::max(retry_at, pause_until); }
  };

  const AgentOptions& options() const { return field_->neighbourhood().options(); }
  absl::Time Now() const { return options().clock->Steady(); }
  // An epoch above `after`. It is based on the date, so it is probably also above those of this
  // agent's earlier starts.
  uint64_t NewEpoch(uint64_t after) const;
  void NotifyChange() const ABSL_LOCKS_EXCLUDED(mutex_);
  bool Due(int link) const;
  // The vector of the agent's present readings. Fails only if the batch is stopped.
  absl::StatusOr<Own> CurrentOwn();
  // Makes that the vector to send, unless it has changed by no more than `threshold`.
  absl::Status Publish(double threshold);
  // The caller holds these links' `call_mutexes_`, which no annotation can express.
  void Deliver(const std::vector<int>& links, absl::Time deadline);
  void RecordOutcome(int link, const absl::Status& outcome);
  absl::Status Save(int link, Store& store);
  // Begins a new epoch, and returns true, if some agent has seen a higher one than the present.
  bool RaiseEpochIfBehind() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<v1::Stale> StaleAmong(const std::vector<Factor>& cover) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::shared_ptr<Field> field_;
  const EvidenceSource evidence_;
  const uint64_t batch_;
  const bool explain_;
  const std::stop_token stop_;
  const size_t entries_;  // Of a vector.
  std::atomic<bool> idle_ = false;

  // By link, held during a call so that only one at a time is under way.
  std::vector<Mutex> call_mutexes_;

  Mutex own_mutex_;  // Held while the agent's own vector is computed, and so never by Answer.
  Own own_ ABSL_GUARDED_BY(own_mutex_);
  uint64_t revision_ ABSL_GUARDED_BY(own_mutex_) = 0;

  mutable Mutex mutex_;  // Never held for long.
  VirtualSepsets sepsets_ ABSL_GUARDED_BY(mutex_);
  std::vector<Connection> connections_ ABSL_GUARDED_BY(mutex_);
  uint64_t messages_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace sepset
