#include "common/grpc/stream_queue.h"

#include <utility>

namespace sepset {

StreamQueue::~StreamQueue() {
  queue_.Shutdown();
  void* tag = nullptr;
  bool ok = false;
  while (queue_.Next(&tag, &ok)) {
  }
}

bool StreamQueue::Wait(Operation operation) {
  const MutexLock lock(mutex_);
  while (!results_[operation].has_value()) {
    if (polling_) {
      polled_.Wait(mutex_);
    } else {
      Poll(gpr_inf_future(GPR_CLOCK_MONOTONIC));
    }
  }
  return *std::exchange(results_[operation], std::nullopt);
}

bool StreamQueue::IsComplete(Operation operation) {
  const MutexLock lock(mutex_);
  if (!results_[operation].has_value() && !polling_) Poll(gpr_inf_past(GPR_CLOCK_MONOTONIC));
  return results_[operation].has_value();
}

void StreamQueue::Poll(gpr_timespec deadline) {
  void* tag = nullptr;
  bool ok = false;
  polling_ = true;
  mutex_.Unlock();
  const bool completed = queue_.AsyncNext(&tag, &ok, deadline) == grpc::CompletionQueue::GOT_EVENT;
  mutex_.Lock();
  polling_ = false;
  if (completed) *static_cast<std::optional<bool>*>(tag) = ok;
  polled_.NotifyAll();
}

}  // namespace sepset
