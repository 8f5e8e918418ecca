// Stands in for oneTBB's header under ThreadSanitizer. The library is not instrumented, so its
// hand-overs look like races, and suppressing those would hide every race in a loop's body as well.
// Plain threads run the same bodies side by side, in a way that the sanitizer can follow.
#pragma once

#include <algorithm>
#include <future>
#include <vector>

namespace tbb {

template <typename Index, typename Body>
void parallel_for(Index first, Index last, const Body& body) {
  constexpr Index kThreads = 4;
  std::vector<std::future<void>> parts;
  for (Index start = first; start < std::min<Index>(last, first + kThreads); ++start) {
    parts.push_back(std::async(std::launch::async, [&, start] {
      for (Index index = start; index < last; index += kThreads) body(index);
    }));
  }
  for (std::future<void>& part : parts) part.get();
}

}  // namespace tbb
