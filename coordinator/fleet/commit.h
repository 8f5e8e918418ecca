// The second phase of a compilation. One agent commits first, which decides it for all. If the
// coordinator then fails, any agent or later coordinator that finds the compilation in use there
// makes the other agents commit too.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "coordinator/fleet/fleet.h"

namespace sepset {

// `agents` must be all those that were asked to build the compilation, and all must have built it.
absl::Status CommitCompilation(const Fleet& fleet, uint64_t compilation,
                               std::span<const int> agents);

// If one agent has a compilation in use that others have only prepared, commits it at those.
// Returns whether there were any. `reports` are the agents' GetStatusResponses or
// ConfigureResponses.
template <typename Report>
absl::StatusOr<bool> FinishCommit(const Fleet& fleet,
                                  const std::vector<absl::StatusOr<Report>>& reports);

}  // namespace sepset
