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

// Does not rewrite a file that already has this text, so that it succeeds on a full disk.
absl::Status WriteConfig(const std::filesystem::path& folder, const std::string& agent,
                         const ConfigFile& config);

// Fills in the program and the agents of `options`, and returns once all the agents are listening.
absl::StatusOr<std::unique_ptr<Supervisor>> Launch(const ConfigFiles& configs,
                                                   const std::filesystem::path& folder,
                                                   Supervisor::Options options);

}  // namespace sepset
