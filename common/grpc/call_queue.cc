#include "common/grpc/call_queue.h"

#include <grpcpp/generic/generic_stub.h>

#include <utility>

namespace sepset {
namespace {

// One poll serves at most one socket, so a single empty poll does not show that nothing is ready.
constexpr int kPollsInARow = 16;

}  // namespace

CallQueue::~CallQueue() {
  Poll();
  if (busy()) {
    [[maybe_unused]] const grpc::CompletionQueue* const still_in_use = queue_.release();
  }
}

void CallQueue::Start(const std::shared_ptr<Rpc>& rpc, const grpc::ByteBuffer& request,
                      std::function<void()> finished) {
  // The reader lives in the call's arena, which goes with the context.
  const auto reader = grpc::GenericStub(rpc->channel)
                          .PrepareUnaryCall(&rpc->context, rpc->path, request, queue_.get());
  reader->StartCall();
  // This event is the one that waits for the request to be written.
  reader->ReadInitialMetadata(NewTag([rpc] { rpc->response_begun = true; }));
  reader->Finish(&rpc->response, &rpc->status,
                 NewTag([rpc, finished = std::move(finished)] { finished(); }));
}

std::shared_ptr<grpc::Alarm> CallQueue::NewAlarm(std::function<void()> callback) {
  return std::make_shared<grpc::Alarm>(queue_.get(), gpr_inf_future(GPR_CLOCK_MONOTONIC),
                                       NewTag(std::move(callback)));
}

void CallQueue::RunOne() {
  void* tag = nullptr;
  bool ok = false;
  if (queue_->Next(&tag, &ok)) Run(tag);
}

void CallQueue::Poll() {
  for (int empty = 0; busy() && empty < kPollsInARow;) {
    void* tag = nullptr;
    bool ok = false;
    if (queue_->AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) ==
        grpc::CompletionQueue::GOT_EVENT) {
      Run(tag);
    } else {
      ++empty;
    }
  }
}

void* CallQueue::NewTag(std::function<void()> callback) {
  ++pending_;
  return new std::function<void()>(std::move(callback));
}

void CallQueue::Run(void* tag) {
  const std::unique_ptr<std::function<void()>> callback(static_cast<std::function<void()>*>(tag));
  --pending_;
  (*callback)();
}

}  // namespace sepset
