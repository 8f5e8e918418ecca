// What an agent must remember across a restart.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "sepset/v1/owner.pb.h"
#include "sepset/v1/stored.pb.h"

namespace sepset {

struct StoredState {
  std::vector<v1::Observation> evidence;
  std::optional<v1::StoredCompilation> compilation;  // In use.
  std::optional<v1::StoredCompilation> prepared;     // Built, and not yet committed.
  std::vector<v1::StoredBelief> beliefs;
};

// Thread-safe. Each save happens wholly or not at all. Errors may name paths, so they are for the
// owner alone.
class Store {
 public:
  virtual ~Store() = default;

  // Called by each agent that starts on the store, once the last has ended.
  virtual absl::StatusOr<StoredState> Load() = 0;
  // On the disk when it returns. An observation replaces any other on its variable.
  virtual absl::Status SaveEvidence(std::span<const v1::Observation> observed,
                                    std::span<const std::string> retracted) = 0;
  // On the disk when it returns. Replaces any other that is prepared.
  virtual absl::Status SavePrepared(const v1::StoredCompilation& compilation) = 0;
  // On the disk when it returns. Drops the prepared compilation and the beliefs of any other.
  virtual absl::Status SaveCompilation(const v1::StoredCompilation& compilation) = 0;
  // Replaces the neighbour's earlier belief. May be lost in a power cut.
  virtual absl::Status SaveBelief(const v1::StoredBelief& belief) = 0;
};

}  // namespace sepset
