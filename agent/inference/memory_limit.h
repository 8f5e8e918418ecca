#pragma once

namespace sepset {

// The most that this process can hope to allocate: the machine's memory, or less where a control
// group or a resource limit says so.
double AvailableMemoryBytes();

}  // namespace sepset
