// Writes local agents' configs, and starts a `sepset-agent` process for each.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "common/base/status.h"
#include "coordinator/cluster/agent_configs.h"
#include "coordinator/cluster/supervisor.h"

namespace sepset {

// Fails unless the system's agents are models.
absl::Status CheckLocal(const Topology& system);

// Leaves a file alone that is right already, as the disk may be full.
absl::Status WriteConfig(const std::filesystem::path& folder, const std::string& agent,
                         const ConfigFile& config);

// Completes `charge`, and returns once all the agents are listening.
absl::StatusOr<std::unique_ptr<Supervisor>> Launch(const ConfigFiles& configs,
                                                   const std::filesystem::path& folder,
                                                   Supervisor::Options charge);

}  // namespace sepset
