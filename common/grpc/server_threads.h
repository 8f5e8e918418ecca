// Gives each call to a gRPC server a thread of its own. Private to this folder.
#pragma once

#include <grpcpp/server_builder.h>

#include <functional>
#include <memory>

#include "common/base/mutex.h"
#include "common/grpc/incoming_call.h"

namespace sepset {

// Handlers block and call other agents, so calls cannot share a thread. The thread that receives a
// call also serves it, since handing it to another would add to every call's latency. If no other
// thread is then left to receive calls, it first starts one. Thread-safe.
class ServerThreads {
 public:
  // `serve` must finish the call, and must not throw.
  explicit ServerThreads(std::function<void(IncomingCall&)> serve) : serve_(std::move(serve)) {}

  // Directs every call of the server that `builder` will make to these threads.
  void Register(grpc::ServerBuilder& builder);
  // To be called once that server has started. False if no thread can be started.
  bool Start();
  // To be called once it has shut down. Waits for the threads to end.
  void Stop();

  // A call that would need a further thread is refused.
  void SetMaxThreads(int max_threads);

 private:
  void Run();
  // False if no other thread is left to receive calls, and none can be started.
  bool LeaveIdleThreads();
  // False if this thread is not needed any more.
  bool RejoinIdleThreads();
  bool StartThread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void AddIdleThread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::function<void(IncomingCall&)> serve_;
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> arrivals_;

  Mutex mutex_;
  CondVar thread_ended_;
  int max_threads_ ABSL_GUARDED_BY(mutex_) = 0;
  int threads_ ABSL_GUARDED_BY(mutex_) = 0;
  int idle_threads_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace sepset
