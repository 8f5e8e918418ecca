// The subnets that an earlier split into more parts has left in a folder.
#pragma once

#include <filesystem>
#include <vector>

namespace sepset {

// By file name.
struct SurplusParts {
  // The earlier system file names them, and both it and they are as `split` wrote them.
  std::vector<std::filesystem::path> untouched;
  // Only named like parts, or changed since: they may hold someone's work.
  std::vector<std::filesystem::path> others;
};

// Those after the first `parts`. The `network` that is being split is never among them.
SurplusParts FindSurplusParts(const std::filesystem::path& system_file, int parts,
                              const std::filesystem::path& network);

}  // namespace sepset
