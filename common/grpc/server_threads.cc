#include "common/grpc/server_threads.h"

#include <thread>

namespace sepset {
namespace {

// This many are kept, so that a call seldom has to start a thread.
constexpr int kMaxIdleThreads = 8;

}  // namespace

void ServerThreads::Register(grpc::ServerBuilder& builder) {
  builder.RegisterAsyncGenericService(&service_);
  arrivals_ = builder.AddCompletionQueue();
}

bool ServerThreads::Start() {
  const MutexLock lock(mutex_);
  return StartThread();
}

void ServerThreads::Stop() {
  const MutexLock lock(mutex_);
  stopped_ = true;
  arrivals_->Shutdown();
  while (threads_ > 0) thread_ended_.Wait(mutex_);
}

void ServerThreads::SetMaxThreads(int max_threads) {
  const MutexLock lock(mutex_);
  max_threads_ = max_threads;
}

void ServerThreads::Run() {
  void* tag = nullptr;
  bool arrived = false;
  while (arrivals_->Next(&tag, &arrived)) {
    std::unique_ptr<IncomingCall> call(static_cast<IncomingCall*>(tag));
    // The server takes no more calls. The thread stays, since gRPC reads and writes the sockets of
    // the calls under way only while some thread waits on a queue.
    if (!arrived) continue;
    if (LeaveIdleThreads()) {
      serve_(*call);
    } else {
      call->Finish({grpc::RESOURCE_EXHAUSTED, "it has no thread for another call; try again"});
    }
    call.reset();
    if (!RejoinIdleThreads()) break;
  }
  const MutexLock lock(mutex_);
  --threads_;
  thread_ended_.NotifyAll();
}

bool ServerThreads::LeaveIdleThreads() {
  const MutexLock lock(mutex_);
  return --idle_threads_ > 0 || StartThread();
}

bool ServerThreads::RejoinIdleThreads() {
  const MutexLock lock(mutex_);
  if (stopped_ || idle_threads_ >= kMaxIdleThreads) return false;
  AddIdleThread();
  return true;
}

bool ServerThreads::StartThread() {
  if (stopped_ || threads_ >= max_threads_) return false;
  try {
    std::thread(&ServerThreads::Run, this).detach();
  } catch (const std::exception&) {
    return false;
  }
  ++threads_;
  AddIdleThread();
  return true;
}

// One call is requested for each idle thread. Whichever thread receives the call deletes it.
void ServerThreads::AddIdleThread() {
  ++idle_threads_;
  (new IncomingCall)->Request(service_, *arrivals_);
}

}  // namespace sepset
