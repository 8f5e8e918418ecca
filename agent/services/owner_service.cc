#include "agent/services/services.h"

namespace sepset {
namespace {

absl::Status Describe(AgentState& agent, const CallContext&, const v1::DescribeRequest& request,
                      v1::DescribeResponse* response) {
  agent.Describe(request, response);
  return absl::OkStatus();
}

absl::Status Observe(AgentState& agent, const CallContext&, const v1::ObserveRequest& request,
                     v1::ObserveResponse*) {
  SEPSET_RETURN_IF_ERROR(agent.evidence().Observe(request));
  agent.NotifyChange();
  return absl::OkStatus();
}

absl::Status Retract(AgentState& agent, const CallContext&, const v1::RetractRequest& request,
                     v1::RetractResponse*) {
  SEPSET_RETURN_IF_ERROR(agent.evidence().Retract(request));
  agent.NotifyChange();
  return absl::OkStatus();
}

absl::Status Query(AgentState& agent, const CallContext& context, const v1::QueryRequest& request,
                   v1::QueryResponse* response) {
  return agent.Query(context, request, response);
}

absl::Status RankTests(AgentState& agent, const CallContext& context,
                       const v1::RankTestsRequest& request, v1::RankTestsResponse* response) {
  return agent.RankTests(context, request, response);
}

absl::Status LoadCases(AgentState& agent, const CallContext& context,
                       const v1::LoadCasesRequest& request, v1::LoadCasesResponse*) {
  return agent.in_use()->LoadCases(context, request);
}

absl::Status TakeAnswers(AgentState& agent, const CallContext& context,
                         const v1::TakeAnswersRequest& request, v1::TakeAnswersResponse* response) {
  return agent.in_use()->TakeAnswers(context, request, response);
}

}  // namespace

void AddOwnerService(AgentState& agent, Router& router) {
  AddMethod(agent, router, Describe);
  AddMethod(agent, router, Observe);
  AddMethod(agent, router, Retract);
  AddMethod(agent, router, Query);
  AddMethod(agent, router, RankTests);
  AddMethod(agent, router, LoadCases);
  AddMethod(agent, router, TakeAnswers);
}

}  // namespace sepset
