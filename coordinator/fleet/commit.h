// The second phase of a compilation. One agent commits first, which decides it for all: whoever
// finds the compilation in use there has the others follow.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "coordinator/fleet/fleet.h"

namespace sepset {

// These agents, which must be all that were asked to, have built the compilation.
absl::Status CommitCompilation(const Fleet& fleet, uint64_t compilation,
                               std::span<const int> agents);

// Has the agents follow that have only prepared a compilation which another has in use, and returns
// whether there were any. `reports` are the agents' GetStatusResponses or ConfigureResponses.
template <typename Report>
absl::StatusOr<bool> FinishCommit(const Fleet& fleet,
                                  const std::vector<absl::StatusOr<Report>>& reports);

}  // namespace sepset
