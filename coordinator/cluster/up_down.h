// Starts and stops a cluster that outlives this process, with its stores and logs in ClusterFolder.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "common/base/status.h"
#include "common/topology/system.h"

namespace sepset {

// Receives notes for the user, such as that some evidence no longer counts.
using Notify = std::function<void(const std::string&)>;

// Starts and stops agents until those that run match the system, and returns their folder. An agent
// that has died, cannot be reached, or whose model or settings have changed is restarted from its
// store. On failure, the agents that were running before are started again. `threads` is for each
// agent, and 0 means every core.
absl::StatusOr<std::filesystem::path> StartCluster(const Topology& system,
                                                   const std::filesystem::path& system_path,
                                                   int threads, const Notify& notify);

struct StoppedCluster {
  std::filesystem::path folder;
  bool folder_existed = false;
  int agents_stopped = 0;
};

// Stops the agents of a system file, or of a cluster's folder, and removes the folder. Finding none
// is a failure if the path is wrong, or if the cluster is somewhere else.
absl::StatusOr<StoppedCluster> StopCluster(const std::filesystem::path& path, const Notify& notify);

}  // namespace sepset
