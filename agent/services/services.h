// The handlers, which translate between messages and the agent's state.
#pragma once

#include "agent/state/state.h"
#include "common/rpc/router.h"

namespace sepset {

void AddPeerService(AgentState& agent, Router& router);
void AddControlService(AgentState& agent, Router& router);
void AddOwnerService(AgentState& agent, Router& router);
void AddFeed(AgentState& agent, Router& router);

// Adds a function `absl::Status(AgentState&, const CallContext&, const Request&, Response*)`.
template <typename Request, typename Response>
void AddMethod(AgentState& agent, Router& router,
               absl::Status (*method)(AgentState&, const CallContext&, const Request&, Response*)) {
  router.AddUnary<Request, Response>(
      [&agent, method](const CallContext& context, const Request& request, Response* response) {
        return method(agent, context, request, response);
      });
}

}  // namespace sepset
