// Waiting for a steady deadline. Abseil's own timed waits follow the date.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "common/base/clock.h"

namespace sepset {

// False if `deadline`, which may be infinite, passed before `done` held.
template <typename Predicate>
bool WaitUntil(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
               absl::Time deadline, Predicate done) {
  while (!done()) {
    const absl::Duration left = deadline - SteadyNow();
    if (left <= absl::ZeroDuration()) return false;
    changed.wait_for(lock, absl::ToChronoNanoseconds(std::min(left, absl::Hours(24))));
  }
  return true;
}

}  // namespace sepset
