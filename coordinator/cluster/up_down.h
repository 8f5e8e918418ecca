// Starts and stops a cluster that outlives this process, with its stores and logs in ClusterFolder.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "common/base/status.h"
#include "common/topology/system.h"

namespace sepset {

// Takes what the user should know besides the result, such as evidence that no longer counts.
using Notify = std::function<void(const std::string&)>;

// Makes the running agents those of the system, and returns their folder. Any that have died,
// cannot be reached, or have another model or settings start again from their stores. After a
// failure, the agents that were running are running again. `threads` is for each, and 0 means every
// core.
absl::StatusOr<std::filesystem::path> BringUp(const Topology& system,
                                              const std::filesystem::path& system_path, int threads,
                                              const Notify& notify);

struct BroughtDown {
  std::filesystem::path folder;
  bool had_files = false;
  int stopped = 0;
};

// Stops the agents of a system file, or of a cluster's folder, and removes the folder. Finding none
// is a failure if the path is wrong, or if the cluster is somewhere else.
absl::StatusOr<BroughtDown> BringDown(const std::filesystem::path& path, const Notify& notify);

}  // namespace sepset
