#pragma once

#include <filesystem>

namespace sepset {

// The most that this process can hope to allocate: the machine's memory, or less where a control
// group or a resource limit says so.
double AvailableMemoryBytes();

// The least limit of the control groups that the file `membership` lists, and of those above them,
// in bytes. Infinite if there is none.
double CgroupMemoryLimit(const std::filesystem::path& membership,
                         const std::filesystem::path& mount);

}  // namespace sepset
