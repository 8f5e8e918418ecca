#include "common/rpc/memory_transport.h"

namespace sepset {

void MemoryTransport::CallAll(std::span<Call> calls, absl::Time deadline) {
  const CallContext context{self_, deadline};
  for (Call& call : calls) {
    const auto router = directory_->find(std::string(call.agent));
    call.status = router == directory_->end()
                      ? Unavailable("{} cannot be reached", call.agent)
                      : router->second->Dispatch(context, *call.request, call.response);
  }
}

}  // namespace sepset
