// Where `sepset up` keeps the configs, sockets, stores and logs of a system's local agents.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>

#include "common/base/status.h"

namespace sepset {

// The first of XDG_RUNTIME_DIR, TMPDIR and /tmp that is writable, and short enough for the path of
// a socket in a cluster's folder.
std::filesystem::path RuntimeFolder();

// A folder there that is the same however the system file is reached. Nothing is created; a folder
// that exists is refused unless it is this user's alone.
absl::StatusOr<std::filesystem::path> ClusterFolder(const std::filesystem::path& system_path);

// Fails if the path exists, and is not a folder of this user's alone.
absl::Status CheckPrivate(const std::filesystem::path& folder);

// What the name of a cluster's folder says.
struct ClusterName {
  uid_t user = 0;
  std::string hash;  // Of the system file's path.
};
std::optional<ClusterName> ParseClusterName(const std::filesystem::path& folder);

// An agent's files in a cluster's folder.
std::filesystem::path ConfigIn(const std::filesystem::path& folder, const std::string& agent);
std::filesystem::path LogIn(const std::filesystem::path& folder, const std::string& agent);
std::filesystem::path SocketIn(const std::filesystem::path& folder, const std::string& agent,
                               const char* extension);

}  // namespace sepset
