// Lets threads wait for the agent to change.
#pragma once

#include <cstdint>

#include "common/base/mutex.h"

namespace sepset {

// Counts changes. To miss none, read count() before looking at the agent, and pass that to Wait.
// Thread-safe.
class Changes {
 public:
  void Notify() {
    {
      const MutexLock lock(mutex_);
      ++count_;
    }
    changed_.NotifyAll();
  }
  // Ends every wait, now and until Reopen.
  void Close() {
    const MutexLock lock(mutex_);
    closed_ = true;
    changed_.NotifyAll();
  }
  void Reopen() {
    const MutexLock lock(mutex_);
    closed_ = false;
  }

  uint64_t count() const {
    const MutexLock lock(mutex_);
    return count_;
  }
  bool closed() const {
    const MutexLock lock(mutex_);
    return closed_;
  }

  // Waits for the count to pass `seen`, or for Close. False if the steady time `deadline` came
  // first.
  bool Wait(uint64_t seen, absl::Time deadline) const {
    const MutexLock lock(mutex_);
    while (!closed_ && count_ <= seen) {
      if (!changed_.WaitUntil(mutex_, deadline)) return false;
    }
    return true;
  }
  // Ends early on Close, but not on a change.
  void Sleep(absl::Duration duration) const { Wait(UINT64_MAX, SteadyNow() + duration); }

 private:
  mutable Mutex mutex_;
  mutable CondVar changed_;
  uint64_t count_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace sepset
