#include "agent/services/services.h"

namespace sepset {
namespace {

absl::Status GetStatus(AgentState& agent, const CallContext&, const v1::GetStatusRequest&,
                       v1::GetStatusResponse* response) {
  *response = agent.Status();
  return absl::OkStatus();
}

absl::Status Configure(AgentState& agent, const CallContext& context,
                       const v1::ConfigureRequest& request, v1::ConfigureResponse* response) {
  return agent.Configure(context, request, response);
}

absl::Status Verify(AgentState& agent, const CallContext& context, const v1::VerifyRequest& request,
                    v1::VerifyResponse*) {
  SEPSET_ASSIGN_OR_RETURN(const auto pending, agent.pending(request.compilation()));
  return pending->Verify(context);
}

absl::Status Triangulate(AgentState& agent, const CallContext& context,
                         const v1::TriangulateRequest& request, v1::TriangulateResponse* response) {
  SEPSET_ASSIGN_OR_RETURN(const auto pending, agent.pending(request.compilation()));
  return pending->Triangulate(context, response);
}

absl::Status Build(AgentState& agent, const CallContext& context, const v1::BuildRequest& request,
                   v1::BuildResponse* response) {
  return agent.Build(context, request, response);
}

absl::Status Commit(AgentState& agent, const CallContext&, const v1::CommitRequest& request,
                    v1::CommitResponse*) {
  return agent.Commit(request);
}

absl::Status Communicate(AgentState& agent, const CallContext& context,
                         const v1::CommunicateRequest& request, v1::CommunicateResponse* response) {
  return agent.Communicate(context, request, response);
}

}  // namespace

void AddControlService(AgentState& agent, Router& router) {
  AddMethod(agent, router, GetStatus);
  AddMethod(agent, router, Configure);
  AddMethod(agent, router, Verify);
  AddMethod(agent, router, Triangulate);
  AddMethod(agent, router, Build);
  AddMethod(agent, router, Commit);
  AddMethod(agent, router, Communicate);
}

}  // namespace sepset
