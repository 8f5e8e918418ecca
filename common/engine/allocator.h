// Where tables get their memory, and when freed memory goes back to the system.
#pragma once

#include <cstddef>

namespace sepset::inference {

// Aligned for the kernels, and to be given to std::free.
void* AllocateTables(size_t bytes);
// What AllocateTables really takes for so many bytes.
size_t AllocatedBytes(size_t bytes);

// malloc keeps freed memory for reuse, apart for each group of threads. This is the most that it
// may keep if calls on many threads each take and free so many bytes.
double MostKeptByMalloc(double bytes);
// From now on, and in the whole process, a large block goes back to the system when it is freed.
// The price is a page fault for each page of the next one.
void StopKeepingFreedBlocks();
// Gives back the free pages among the small blocks.
void ReturnFreePages();

}  // namespace sepset::inference
