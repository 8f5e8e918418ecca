// Finds the subnet files that are left over when a network is split again into fewer parts.
#pragma once

#include <filesystem>
#include <vector>

namespace sepset {

// File names, within the system file's folder.
struct LeftoverSubnets {
  // Files that the earlier system file lists, if neither it nor they have been edited.
  std::vector<std::filesystem::path> removable;
  // Files that have been edited, or are only named like subnets. They may hold someone's work.
  std::vector<std::filesystem::path> kept;
};

// Looks beside `system_file` for each partN.bif whose N is above `parts`. The `network` that is
// being split is never a leftover, whatever its name.
LeftoverSubnets FindLeftoverSubnets(const std::filesystem::path& system_file, int parts,
                                    const std::filesystem::path& network);

}  // namespace sepset
