#include "agent/inference/communication.h"
#include "agent/services/services.h"

namespace sepset {
namespace {

absl::Status GetStatus(AgentState& agent, const CallContext&, const v1::GetStatusRequest&,
                       v1::GetStatusResponse* response) {
  *response = agent.Status();
  return absl::OkStatus();
}

absl::Status Configure(AgentState& agent, const CallContext&, const v1::ConfigureRequest& request,
                       v1::ConfigureResponse* response) {
  return agent.Configure(request, response);
}

absl::Status Verify(AgentState& agent, const CallContext& context, const v1::VerifyRequest& request,
                    v1::VerifyResponse*) {
  if (const auto field = agent.field(request.compilation())) return field->Verify(context.deadline);
  SEPSET_ASSIGN_OR_RETURN(const auto compilation, agent.compilation(request.compilation()));
  return compilation->Verify(context.deadline);
}

absl::Status Triangulate(AgentState& agent, const CallContext& context,
                         const v1::TriangulateRequest& request, v1::TriangulateResponse* response) {
  SEPSET_ASSIGN_OR_RETURN(const auto compilation, agent.compilation(request.compilation()));
  SEPSET_ASSIGN_OR_RETURN(const int rounds, compilation->Triangulate(context.deadline));
  response->set_rounds(rounds);
  return absl::OkStatus();
}

absl::Status Build(AgentState& agent, const CallContext&, const v1::BuildRequest& request,
                   v1::BuildResponse* response) {
  response->set_bare_graph(agent.model().kind == Model::Kind::kBareGraph);
  return agent.Build(request);
}

absl::Status Commit(AgentState& agent, const CallContext&, const v1::CommitRequest& request,
                    v1::CommitResponse*) {
  return agent.Commit(request.compilation(), request.decided(), request.temporary());
}

absl::Status ExchangeMessages(AgentState& agent, const CallContext& context,
                              const v1::CommunicateRequest& request,
                              v1::CommunicateResponse* response) {
  if (const auto interpreter = agent.interpreter()) {
    SEPSET_ASSIGN_OR_RETURN(const auto station, interpreter->Find(request.batch()));
    station->Flush(request, response, context.deadline);
    return absl::OkStatus();
  }
  SEPSET_ASSIGN_OR_RETURN(const auto reasoner, agent.reasoner());
  SEPSET_ASSIGN_OR_RETURN(const auto inquiry, reasoner->Find(request.batch()));
  const std::vector<std::string> unreachable =
      Communication(inquiry->belief_state,
                    {request.unreachable().begin(), request.unreachable().end()}, context.deadline)
          .Lead();
  response->mutable_unreachable()->Add(unreachable.begin(), unreachable.end());
  if (!request.explain() || !unreachable.empty()) return absl::OkStatus();
  return inquiry->explainer.Lead(context.deadline);
}

absl::Status Communicate(AgentState& agent, const CallContext& context,
                         const v1::CommunicateRequest& request, v1::CommunicateResponse* response) {
  SEPSET_RETURN_IF_ERROR(ExchangeMessages(agent, context, request, response));
  if (request.batch() != 0) return absl::OkStatus();
  const v1::GetStatusResponse status = agent.Status();
  response->set_impossible_evidence(status.impossible_evidence());
  for (const v1::Stale& part : status.stale()) {
    if (part.ignores_evidence()) response->add_ignoring_evidence(part.agent());
  }
  return absl::OkStatus();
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
