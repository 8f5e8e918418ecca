// A cluster's folder depends on the system file's path, the environment and the user. When one of
// the three has changed since `sepset up`, these functions find the cluster that the user probably
// means.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace sepset {

struct OtherCluster {
  enum class Kind {
    kOtherRuntimeFolder,  // The same system file and user.
    kOtherUser,           // The same system file.
    kMoved,               // The same models, and its system file has gone.
    kAbandoned,           // Its system file has gone.
    kSameModels,          // Its system file is not on record, and may be this one before a move.
    kUnrelated,
  };
  Kind kind;
  std::filesystem::path folder;
  std::string description;  // For the user: what it is, and how to reach or stop it.
};

// Keeps the system file's path in its cluster's folder.
absl::Status RecordSystemFile(const std::filesystem::path& folder,
                              const std::filesystem::path& system_path);

// The clusters of this system file other than the one in `folder`. A runtime folder whose name
// starts with "sepset-" is isolated: its clusters neither find others nor are found.
std::vector<OtherCluster> ClustersOfSameFile(const std::filesystem::path& folder,
                                             const std::filesystem::path& system_path);

// This user's clusters of other system files, beside `folder`.
std::vector<OtherCluster> ClustersOfOtherFiles(const std::filesystem::path& folder,
                                               const std::filesystem::path& system_path);

}  // namespace sepset
