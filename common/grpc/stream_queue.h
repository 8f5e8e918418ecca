// Turns the asynchronous operations of one gRPC call into blocking ones. Private to this folder.
#pragma once

#include <grpcpp/completion_queue.h>

#include <array>
#include <optional>

#include "common/base/mutex.h"

namespace sepset {

// Start an operation with Tag(operation), then call Wait(operation). The threads that wait take
// turns to poll the queue, so it needs no thread of its own. Thread-safe, provided that only one
// operation of each kind is under way at a time.
class StreamQueue {
 public:
  // kEnd is a server's notice that the call has finished or has been cancelled.
  enum Operation { kRead, kWrite, kFinish, kEnd };

  StreamQueue() = default;
  // Waits for the operations that are still under way.
  ~StreamQueue();

  grpc::CompletionQueue* get() { return &queue_; }
  void* Tag(Operation operation) {
    const MutexLock lock(mutex_);
    return &results_[operation];
  }

  // Returns whether the operation succeeded.
  bool Wait(Operation operation);
  // Does not wait.
  bool IsComplete(Operation operation);

 private:
  // Records the result of one operation, if any completes by `deadline`.
  void Poll(gpr_timespec deadline) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  grpc::CompletionQueue queue_;
  Mutex mutex_;
  CondVar polled_;
  bool polling_ ABSL_GUARDED_BY(mutex_) = false;
  std::array<std::optional<bool>, kEnd + 1> results_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sepset
