// Where `sepset up` keeps the configs, sockets, stores and logs of a system's local agents.
#pragma once

#include <filesystem>

#include "common/base/status.h"

namespace sepset {

// A folder under XDG_RUNTIME_DIR, or else the temporary folder, that is the same however the system
// file is reached. Agent NAME's config there is NAME.yaml. Nothing is created; a folder that exists
// is refused unless it is this user's alone.
absl::StatusOr<std::filesystem::path> ClusterFolder(const std::filesystem::path& system_path);

}  // namespace sepset
