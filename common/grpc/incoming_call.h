// The server's end of one call to gRPC's generic service. Private to this folder.
#pragma once

#include <grpcpp/generic/async_generic_service.h>

#include "common/grpc/stream_queue.h"

namespace sepset {

// On the wire every call is a stream in both directions, even a unary one. The methods block. One
// thread may read while another writes.
class IncomingCall {
 public:
  // Asks `service` for its next call. When that arrives, `arrivals` yields this object's address.
  void Request(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& arrivals) {
    context_.AsyncNotifyWhenDone(queue_.Tag(StreamQueue::kEnd));
    service.RequestCall(&context_, &stream_, queue_.get(), &arrivals, this);
  }

  grpc::GenericServerContext& context() { return context_; }

  // False once the client has sent its last request, or gone.
  bool Read(grpc::ByteBuffer* request) {
    stream_.Read(request, queue_.Tag(StreamQueue::kRead));
    return queue_.Wait(StreamQueue::kRead);
  }

  // False once the client has gone.
  bool Write(const grpc::ByteBuffer& response) {
    stream_.Write(response, queue_.Tag(StreamQueue::kWrite));
    return queue_.Wait(StreamQueue::kWrite);
  }

  // Only before Finish, since a call that has finished has ended too.
  bool IsCancelled() { return queue_.IsComplete(StreamQueue::kEnd); }

  // Must be called once on every call that arrives. `response` goes out together with the status,
  // and may be null.
  void Finish(const grpc::Status& status, const grpc::ByteBuffer* response = nullptr) {
    void* const tag = queue_.Tag(StreamQueue::kFinish);
    if (response != nullptr) {
      stream_.WriteAndFinish(*response, grpc::WriteOptions(), status, tag);
    } else {
      stream_.Finish(status, tag);
    }
    queue_.Wait(StreamQueue::kFinish);
  }

 private:
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  StreamQueue queue_;  // Destroyed first, since its last event uses the context.
};

}  // namespace sepset
