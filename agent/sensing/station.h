// An agent at work in a sensor field, on the live readings or on one batch of hypothetical cases.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "agent/inference/evidence_store.h"
#include "agent/sensing/field.h"
#include "sepset/v1/stored.pb.h"

namespace sepset {

// A reading or a neighbour's vector is only noted as it arrives. The arithmetic waits until an
// answer or a message needs it, so a burst costs no more than its last item. Thread-safe.
class Station {
 public:
  // What answers rest on at one moment.
  struct Knowledge {
    std::shared_ptr<const Cases> evidence;
    Factor own;
    std::vector<Factor> others;
    std::vector<const Source*> sources;  // By agent, its data in those vectors, or null.
    std::vector<v1::Stale> stale;
    bool exact = false;
    bool has_scale = true;  // No other agent's vector is normalised.
  };

  // `batch` is 0 for live readings.
  Station(std::shared_ptr<Field> field, EvidenceSource evidence, uint64_t batch = 0,
          bool explain = false);

  // Has it send nothing until it has readings, is flushed, or hears from a neighbour.
  void Doze() { dormant_ = true; }
  // Sends what is due, if the send policy allows, and returns when to try again.
  absl::Time Send(int link, absl::Time deadline);
  // Sends what is due on every link, whatever the send policy.
  void Flush(const v1::CommunicateRequest& request, v1::CommunicateResponse* response,
             absl::Time deadline);
  absl::Status Answer(int link, const v1::ShareVectorsRequest& request,
                      v1::ShareVectorsResponse* response);
  // Has the link told again, whether or not it has anything to learn.
  void Retry(int link);

  Knowledge Know();
  // The agents whose data should be here, but is missing or may be out of date.
  std::vector<v1::Stale> Stale() const;
  // The steady time at which the oldest of the other agents' data was made. Unset if some is
  // missing.
  std::optional<absl::Time> communicated_at() const;

  // To be called now and then, from one thread. Stores the vectors of each link where they have
  // changed, and says why a link is down, if one is.
  absl::Status Maintain();
  // They serve, marked as stale, until the neighbours are heard again.
  void Restore(std::span<const v1::StoredBelief> stored);

 private:
  struct Own {
    std::shared_ptr<const OwnEvidence> evidence;
    Factor vector;
  };
  struct Line {
    std::mutex busy;  // Held during a call, so that one at a time is under way.
    absl::Status failure;
    absl::Time retry_at = absl::InfinitePast();
    absl::Time affordable_at = absl::InfinitePast();
    bool heard = false;  // By this station, rather than one before a restart.
    std::optional<absl::Time> heard_at;
    std::vector<Factor> saved;

    absl::Time free_at() const { return std::max(retry_at, affordable_at); }
  };

  const AgentOptions& options() const { return field_->neighbourhood().options(); }
  absl::Time Now() const { return options().clock->Steady(); }
  // One above `after`, and as a first guess above those of this agent's earlier starts.
  uint64_t NewEpoch(uint64_t after) const;
  void NotifyChange() const;
  bool Due(int link) const;
  Own CurrentOwn();
  void Publish(double threshold);
  // These need the links' `busy` to be held.
  void Deliver(const std::vector<int>& links, absl::Time deadline);
  void Note(int link, const absl::Status& outcome);
  absl::Status Save(int link, Store& store);
  // These need `mutex_` to be held.
  bool OutbidOwnEpoch();
  std::vector<v1::Stale> StaleAmong(const std::vector<Factor>& cover) const;

  const std::shared_ptr<Field> field_;
  const EvidenceSource evidence_;
  const uint64_t batch_;
  const bool explain_;
  const size_t entries_;  // Of a vector.
  std::atomic<bool> dormant_ = false;

  std::mutex own_mutex_;  // Held while the agent's own vector is computed, and so never by Answer.
  Own own_;
  uint64_t revision_ = 0;

  mutable std::mutex mutex_;  // Guards all below, and is never held for long.
  VirtualSepsets sepsets_;
  std::vector<Line> lines_;
  uint64_t messages_ = 0;
};

}  // namespace sepset
