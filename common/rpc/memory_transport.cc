#include "common/rpc/memory_transport.h"

#include <absl/cleanup/cleanup.h>

#include <future>

namespace sepset {
namespace {

// Calls nest as deep as the hypertree, so after this many they continue on a new thread, to
// keep the stack from overflowing.
constexpr int kMaxCallsOnAStack = 128;

}  // namespace

void MemoryTransport::CallAll(std::span<Call> calls, absl::Time deadline) {
  thread_local int depth = 0;
  if (depth == kMaxCallsOnAStack) {
    return std::async(std::launch::async, [&] { MemoryTransport::CallAll(calls, deadline); }).get();
  }
  ++depth;
  const absl::Cleanup leave = [] { --depth; };
  CallContext context{self_, deadline};
  for (Call& call : calls) {
    context.stop = call.stop;
    const auto router = directory_->find(std::string(call.agent));
    call.status = router == directory_->end()
                      ? Unavailable("{} cannot be reached", call.agent)
                      : router->second->Dispatch(context, *call.request, call.response);
  }
}

}  // namespace sepset
