// Ends the calls of a transport that should wait no longer. Private to this folder.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "common/grpc/call_queue.h"
#include "common/grpc/dialler.h"
#include "common/grpc/liveness.h"

namespace sepset {

// Keeps time on a thread of its own, since gRPC's timers sleep by the date and stall when that is
// set back. Thread-safe.
class Watchdog {
 public:
  // Why a call was cancelled.
  enum class Cause { kNone, kDeadline, kSilence, kDiallerRetired, kShutdown };

  struct Entry {
    // Whether other messages on its connection may have to wait behind one of this call's.
    bool HasLargeMessageInTransit() const;

    std::shared_ptr<Rpc> rpc;
    std::shared_ptr<Dialler> dialler;
    absl::Time deadline;
    size_t request_bytes = 0;
    std::atomic<Cause> cause = Cause::kNone;
  };

  Watchdog();
  ~Watchdog();

  // `entry` must be removed before it is destroyed. `answered` says that the agent responded.
  void Add(Entry* entry);
  void Remove(Entry* entry, bool answered);

  void CancelAt(absl::Time time, std::shared_ptr<grpc::Alarm> alarm);
  // Takes over a queue whose callbacks have all run, until gRPC has done with it.
  void Adopt(std::unique_ptr<CallQueue> queue);
  // To be called after a dialler has been retired.
  void CheckNow();

  // While it is set, every call is cancelled.
  void set_shut_down(bool shut_down);
  bool shut_down() const { return shut_down_; }

 private:
  void Run();
  // These need the mutex.
  void WakeBy(absl::Time time);
  void StartTicking();
  void CheckLiveness();
  absl::Time CancelWhatIsDue();

  std::mutex mutex_;
  std::condition_variable changed_;
  bool closing_ = false;
  std::atomic<bool> shut_down_ = false;
  absl::Time next_wake_ = absl::InfiniteFuture();
  absl::Time next_tick_ = absl::InfiniteFuture();
  absl::flat_hash_set<Entry*> entries_;
  std::multimap<absl::Time, std::shared_ptr<grpc::Alarm>> alarms_;
  std::vector<std::unique_ptr<CallQueue>> adopted_;
  CallQueue probes_;  // Used by the thread alone, so it needs no lock.
  absl::flat_hash_map<const grpc::Channel*, std::unique_ptr<Liveness>> connections_;
  std::thread thread_;
};

}  // namespace sepset
