#include "common/base/clock.h"

#include <ctime>
#include <fstream>

#include "common/base/mutex.h"

namespace sepset {
namespace {

absl::Time ReadClock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return absl::TimeFromTimespec(now);
}

class MachineClock : public Clock {
 public:
  absl::Time Steady() const override { return SteadyNow(); }

  absl::Duration DateOffset() const override {
    // The two clocks cannot be read at once, so the offset is only known to lie between two bounds.
    // The last offset is kept while it fits them, so that it changes only when the date is set.
    constexpr absl::Duration kTolerance = absl::Microseconds(100);
    const MutexLock lock(mutex_);
    const absl::Time before = SteadyNow();
    const absl::Time date = ReadClock(CLOCK_REALTIME);
    const absl::Duration least = date - SteadyNow();
    if (offset_ < least - kTolerance || offset_ > date - before + kTolerance) offset_ = least;
    return offset_;
  }

  std::string BootId() const override {
    static const std::string id = [] {
      std::string line;
      std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), line);
      return line;
    }();
    return id;
  }

 private:
  mutable Mutex mutex_;
  mutable absl::Duration offset_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::Time SteadyNow() { return ReadClock(CLOCK_BOOTTIME); }

const Clock& Clock::OfThisMachine() {
  static const Clock* const clock = new MachineClock;
  return *clock;
}

}  // namespace sepset
