#include "common/engine/allocator.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <thread>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace sepset::inference {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{1} << 21;

size_t AlignmentFor(size_t bytes) { return bytes < kHugePage / 2 ? kCacheLine : kHugePage; }

}  // namespace

size_t AllocatedBytes(size_t bytes) {
  return (bytes / AlignmentFor(bytes) + 1) * AlignmentFor(bytes);
}

void* AllocateTables(size_t bytes) {
  void* memory = std::aligned_alloc(AlignmentFor(bytes), AllocatedBytes(bytes));
  if (memory == nullptr) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // Only advice: without it there are more page faults and more misses in the TLB.
  if (AlignmentFor(bytes) == kHugePage) madvise(memory, AllocatedBytes(bytes), MADV_HUGEPAGE);
#endif
  return memory;
}

double MostKeptByMalloc(double bytes) {
  // glibc has up to eight arenas a core, and each keeps up to a whole heap of this size.
  constexpr double kHeapBytes = 64 << 20;
  static const double arenas = 8.0 * std::max(1U, std::thread::hardware_concurrency());
  return arenas * std::min(bytes, kHeapBytes);
}

void StopKeepingFreedBlocks() {
#ifdef __GLIBC__
  // malloc_trim alone would not do: it leaves the top of every arena but the main thread's.
  constexpr int kLargeBlockBytes = 256 << 10;
  mallopt(M_MMAP_THRESHOLD, kLargeBlockBytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kLargeBlockBytes);
#endif
  ReturnFreePages();
}

void ReturnFreePages() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace sepset::inference
