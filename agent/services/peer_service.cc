#include "agent/services/services.h"

namespace sepset {
namespace {

template <typename Request, typename Response>
absl::Status CompileStep(AgentState& agent, const CallContext& context, const Request& request,
                         Response* response) {
  SEPSET_ASSIGN_OR_RETURN(const auto pending, agent.pending(request.compilation()));
  return pending->Answer(context, PeerCall<Request, Response>{&request, response});
}

absl::Status CollectBelief(AgentState& agent, const CallContext& context,
                           const v1::CollectBeliefRequest& request,
                           v1::CollectBeliefResponse* response) {
  agent.FollowNeighbour(request.scope().compilation());
  return agent.in_use()->CollectBelief(context, request, response);
}

absl::Status DistributeBelief(AgentState& agent, const CallContext& context,
                              const v1::DistributeBeliefRequest& request,
                              v1::DistributeBeliefResponse* response) {
  agent.FollowNeighbour(request.scope().compilation());
  return agent.in_use()->DistributeBelief(context, request, response);
}

absl::Status DistributeExplanation(AgentState& agent, const CallContext& context,
                                   const v1::DistributeExplanationRequest& request,
                                   v1::DistributeExplanationResponse* response) {
  agent.FollowNeighbour(request.scope().compilation());
  return agent.in_use()->DistributeExplanation(context, request, response);
}

absl::Status ComparePriors(AgentState& agent, const CallContext& context,
                           const v1::ComparePriorsRequest& request,
                           v1::ComparePriorsResponse* response) {
  agent.FollowNeighbour(request.compilation_in_use());
  return agent.ComparePriors(context, request, response);
}

absl::Status ShareVectors(AgentState& agent, const CallContext& context,
                          const v1::ShareVectorsRequest& request,
                          v1::ShareVectorsResponse* response) {
  agent.FollowNeighbour(request.compilation_in_use());
  return agent.in_use()->ShareVectors(context, request, response);
}

}  // namespace

void AddPeerService(AgentState& agent, Router& router) {
  AddMethod(agent, router, CompileStep<v1::ShareInterfaceRequest, v1::ShareInterfaceResponse>);
  AddMethod(agent, router, CompileStep<v1::ShareParentsRequest, v1::ShareParentsResponse>);
  AddMethod(agent, router, CompileStep<v1::ShareClaimsRequest, v1::ShareClaimsResponse>);
  AddMethod(agent, router, CompileStep<v1::ShareTiedTablesRequest, v1::ShareTiedTablesResponse>);
  AddMethod(agent, router, CompileStep<v1::ShareMarksRequest, v1::ShareMarksResponse>);
  AddMethod(agent, router, CompileStep<v1::ShareMoralLinksRequest, v1::ShareMoralLinksResponse>);
  AddMethod(agent, router,
            CompileStep<v1::DepthFirstEliminateRequest, v1::DepthFirstEliminateResponse>);
  AddMethod(agent, router, CompileStep<v1::DistributeDlinkRequest, v1::DistributeDlinkResponse>);
  AddMethod(agent, router, CollectBelief);
  AddMethod(agent, router, DistributeBelief);
  AddMethod(agent, router, DistributeExplanation);
  AddMethod(agent, router, ComparePriors);
  AddMethod(agent, router, ShareVectors);
}

}  // namespace sepset
