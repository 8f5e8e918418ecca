#include "agent/inference/communication.h"
#include "agent/services/services.h"

namespace sepset {
namespace {

template <typename Request, typename Response>
absl::Status Compile(AgentState& agent, const CallContext& context, const Request& request,
                     Response* response) {
  SEPSET_ASSIGN_OR_RETURN(const auto compilation, agent.compilation(request.compilation()));
  return compilation->neighbourhood().Serve(
      context.caller, request.compilation(), request, *response,
      [&](int link) { return compilation->Answer(link, request, response, context.deadline); });
}

template <typename Request>
Communication Join(Inquiry& inquiry, const Request& request, absl::Time deadline) {
  return {
      inquiry.belief_state, {request.unreachable().begin(), request.unreachable().end()}, deadline};
}

absl::Status Answer(Inquiry& inquiry, int link, const v1::CollectBeliefRequest& request,
                    v1::CollectBeliefResponse* response, absl::Time deadline) {
  if (request.explanation() != 0)
    return inquiry.explainer.Answer(link, request, response, deadline);
  return Join(inquiry, request, deadline).Answer(link, request, response);
}

absl::Status Answer(Inquiry& inquiry, int link, const v1::DistributeBeliefRequest& request,
                    v1::DistributeBeliefResponse* response, absl::Time deadline) {
  return Join(inquiry, request, deadline).Answer(link, request, response);
}

absl::Status Answer(Inquiry& inquiry, int link, const v1::DistributeExplanationRequest& request,
                    v1::DistributeExplanationResponse*, absl::Time deadline) {
  return inquiry.explainer.Answer(link, request, deadline);
}

template <typename Request, typename Response>
absl::Status Infer(AgentState& agent, const CallContext& context, const Request& request,
                   Response* response) {
  agent.FollowNeighbour(request.scope().compilation());
  SEPSET_ASSIGN_OR_RETURN(const auto reasoner, agent.reasoner());
  const Neighbourhood& neighbourhood = reasoner->subnet().neighbourhood();
  // A neighbour that has missed the commit learns of it from this agent's next call.
  if (const int link = neighbourhood.LinkTo(context.caller.name);
      link != kNoLink && request.scope().compilation() < neighbourhood.compilation()) {
    reasoner->live().belief_state.Retry(link);
  }
  return neighbourhood.Serve(context.caller, request.scope().compilation(), request, *response,
                             [&](int link) -> absl::Status {
                               SEPSET_ASSIGN_OR_RETURN(const auto inquiry,
                                                       reasoner->Find(request.scope().batch()));
                               return Answer(*inquiry, link, request, response, context.deadline);
                             });
}

}  // namespace

void AddPeerService(AgentState& agent, Router& router) {
  const auto add = [&](auto method) { AddMethod(agent, router, method); };
  add(Compile<v1::ShareInterfaceRequest, v1::ShareInterfaceResponse>);
  add(Compile<v1::ShareParentsRequest, v1::ShareParentsResponse>);
  add(Compile<v1::ShareClaimsRequest, v1::ShareClaimsResponse>);
  add(Compile<v1::ShareTiedTablesRequest, v1::ShareTiedTablesResponse>);
  add(Compile<v1::ShareMarksRequest, v1::ShareMarksResponse>);
  add(Compile<v1::ShareMoralLinksRequest, v1::ShareMoralLinksResponse>);
  add(Compile<v1::DepthFirstEliminateRequest, v1::DepthFirstEliminateResponse>);
  add(Compile<v1::DistributeDlinkRequest, v1::DistributeDlinkResponse>);
  add(Infer<v1::CollectBeliefRequest, v1::CollectBeliefResponse>);
  add(Infer<v1::DistributeBeliefRequest, v1::DistributeBeliefResponse>);
  add(Infer<v1::DistributeExplanationRequest, v1::DistributeExplanationResponse>);
}

}  // namespace sepset
