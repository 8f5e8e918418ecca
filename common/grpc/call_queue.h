// Unary gRPC calls under way, and the queue that they complete on. Private to this folder.
#pragma once

#include <grpcpp/alarm.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/support/byte_buffer.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>

namespace sepset {

// What gRPC needs for as long as a call lasts.
struct Rpc {
  std::shared_ptr<grpc::Channel> channel;
  std::string path;
  grpc::ClientContext context;
  // For a unary call.
  std::atomic<bool> response_begun = false;
  grpc::ByteBuffer response;
  grpc::Status status;
};

// Runs callbacks on the thread that calls RunOne or Poll. For one thread at a time.
//
// gRPC holds on to a cancelled call while a write to its socket is blocked, which lasts as long as
// the other end is frozen. The call's status arrives all the same, so a queue may still be busy
// when every callback has run.
class CallQueue {
 public:
  CallQueue() = default;
  // Never waits. If gRPC still holds a call, the completion queue is leaked.
  ~CallQueue();

  // `finished` runs once `rpc` has its status.
  void Start(const std::shared_ptr<Rpc>& rpc, const grpc::ByteBuffer& request,
             std::function<void()> finished);
  // `callback` runs once the alarm is cancelled, which any thread may do.
  std::shared_ptr<grpc::Alarm> NewAlarm(std::function<void()> callback);

  // Waits for one event.
  void RunOne();
  // Lets gRPC read its sockets, and takes the events that are ready. Does not wait.
  void Poll();

  bool busy() const { return pending_ > 0; }

 private:
  void* NewTag(std::function<void()> callback);
  void Run(void* tag);

  std::unique_ptr<grpc::CompletionQueue> queue_ = std::make_unique<grpc::CompletionQueue>();
  int pending_ = 0;
};

}  // namespace sepset
