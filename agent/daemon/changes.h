// Lets threads wait for the agent to change.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace sepset {

// Thread-safe. Read count() before looking at the agent, and no change is missed.
class Changes {
 public:
  void Notify() {
    Update([this] { ++count_; });
  }
  // Ends every wait, now and until Reopen.
  void Close() {
    Update([this] { closed_ = true; });
  }
  void Reopen() {
    Update([this] { closed_ = false; });
  }

  uint64_t count() const {
    const std::lock_guard lock(mutex_);
    return count_;
  }
  bool closed() const {
    const std::lock_guard lock(mutex_);
    return closed_;
  }

  // Waits for the count to pass `seen`, or for Close. False if the time ran out first.
  bool Wait(uint64_t seen, std::chrono::milliseconds timeout) const {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, timeout, [&] { return closed_ || count_ > seen; });
  }
  // Waits for Close alone.
  void Sleep(std::chrono::milliseconds timeout) const { Wait(UINT64_MAX, timeout); }

 private:
  template <typename Change>
  void Update(Change change) {
    {
      const std::lock_guard lock(mutex_);
      change();
    }
    changed_.notify_all();
  }

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  uint64_t count_ = 0;
  bool closed_ = false;
};

}  // namespace sepset
