// The batches of hypothetical cases that an agent's owner has loaded.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <utility>

#include "agent/links/neighbourhood.h"
#include "common/base/mutex.h"
#include "common/model/evidence.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// Fails unless the vendor consents to batches, and this one is well formed and not too large for
// beliefs with so many entries.
absl::StatusOr<Cases> ReadBatch(const Neighbourhood& neighbourhood,
                                const v1::LoadCasesRequest& request, double belief_entries);

// Thread-safe. The errors are fit for a neighbour or the coordinator.
template <typename Batch>
class Batches {
 public:
  // Beyond this many, adding a batch drops the oldest, on the assumption that its owner has
  // abandoned it.
  static constexpr int kMaxBatches = 256;

  explicit Batches(std::string agent) : agent_(std::move(agent)) {}

  void Add(uint64_t id, std::shared_ptr<Batch> batch) {
    const MutexLock lock(mutex_);
    Erase(id);
    if (batches_.size() == kMaxBatches) batches_.pop_front();
    batches_.emplace_back(id, std::move(batch));
  }

  absl::StatusOr<std::shared_ptr<Batch>> Find(uint64_t id) const {
    if (id == 0) return InvalidArgument("a batch's number must not be 0");
    const MutexLock lock(mutex_);
    for (const auto& [loaded, batch] : batches_) {
      if (loaded == id) return batch;
    }
    return NotFound("{} has not loaded that batch of cases", agent_);
  }

  // Finds it, and forgets it.
  absl::StatusOr<std::shared_ptr<Batch>> Take(uint64_t id) {
    absl::StatusOr<std::shared_ptr<Batch>> batch = Find(id);
    const MutexLock lock(mutex_);
    Erase(id);
    return batch;
  }

 private:
  void Erase(uint64_t id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    std::erase_if(batches_, [id](const auto& loaded) { return loaded.first == id; });
  }

  const std::string agent_;
  mutable Mutex mutex_;
  std::deque<std::pair<uint64_t, std::shared_ptr<Batch>>> batches_
      ABSL_GUARDED_BY(mutex_);  // Oldest first.
};

}  // namespace sepset
