// Cancels a transport's calls when their deadline passes or their agent stops responding. Private
// to this folder.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <atomic>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "common/base/mutex.h"
#include "common/grpc/call_queue.h"
#include "common/grpc/dialler.h"
#include "common/grpc/liveness.h"

namespace sepset {

// Keeps time on a thread of its own, since gRPC's timers follow the system's date, and stall when
// that is set back. Thread-safe.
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
  // Keeps and polls a queue whose calls have their status, until gRPC has released them.
  void Adopt(std::unique_ptr<CallQueue> queue);
  // To be called after a dialler has been retired.
  void CheckNow();

  // While it is set, every call is cancelled.
  void set_shut_down(bool shut_down);
  bool shut_down() const { return shut_down_; }

 private:
  void Run();
  // Has the thread wake up no later than `time`.
  void WakeBy(absl::Time time) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StartTicking() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CheckLiveness() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns when the next alarm or deadline is due.
  absl::Time CancelWhatIsDue() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  CondVar changed_;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::atomic<bool> shut_down_ = false;
  absl::Time next_wake_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
  absl::Time next_tick_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
  absl::flat_hash_set<Entry*> entries_ ABSL_GUARDED_BY(mutex_);
  std::multimap<absl::Time, std::shared_ptr<grpc::Alarm>> alarms_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<CallQueue>> adopted_ ABSL_GUARDED_BY(mutex_);
  CallQueue probes_;  // Used by the thread alone, so it needs no lock.
  absl::flat_hash_map<const grpc::Channel*, std::unique_ptr<Liveness>> connections_
      ABSL_GUARDED_BY(mutex_);
  std::thread thread_;
};

}  // namespace sepset
