#include <cmath>

#include "agent/inference/answer_wire.h"
#include "agent/inference/test_ranking.h"
#include "agent/services/describe.h"
#include "agent/services/services.h"

namespace sepset {
namespace {

absl::Status Describe(AgentState& agent, const CallContext&, const v1::DescribeRequest& request,
                      v1::DescribeResponse* response) {
  *response = DescribeAgent(agent, request.structure());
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

absl::StatusOr<std::vector<VariableId>> Queried(const AgentState& agent,
                                                const v1::QueryRequest& request) {
  return agent.vocabulary().FindAll({request.variables().begin(), request.variables().end()});
}

absl::StatusOr<v1::Explanation> Explain(Inquiry& live, const std::vector<VariableId>& variables,
                                        absl::Time deadline) {
  const Subnet& subnet = live.belief_state.subnet();
  if (subnet.neighbourhood().size() == 0 && live.explainer.Current() == nullptr) {
    SEPSET_RETURN_IF_ERROR(live.explainer.Lead(deadline));
  }
  const auto current = live.explainer.Current();
  if (current == nullptr || std::isinf(current->log_probabilities[0])) {
    return FailedPrecondition(
        "the agents have not agreed on an explanation of the present evidence; the coordinator "
        "must run `sepset communicate --mpe`");
  }
  v1::Explanation explanation;
  if (current->has_scale) explanation.set_log_probability(current->log_probabilities[0]);
  std::vector<int> states;
  states.reserve(variables.size());
  for (const VariableId id : variables) states.push_back(current->states[id]);
  WriteAssignments(subnet.model(), variables, states, explanation.mutable_assignments());
  return explanation;
}

template <typename Response>
void SayBasis(AgentState& agent, const Freshness& freshness, Response* response) {
  for (const std::string& name : agent.evidence().Ignored()) response->add_ignored_evidence(name);
  agent.AddSelfIfIgnoringEvidence(response->mutable_stale());
  response->mutable_stale()->Add(freshness.stale.begin(), freshness.stale.end());
  if (freshness.communicated_at) *response->mutable_communicated_at() = *freshness.communicated_at;
}

absl::Status Query(AgentState& agent, const CallContext& context, const v1::QueryRequest& request,
                   v1::QueryResponse* response) {
  if (const auto interpreter = agent.interpreter()) {
    SayBasis(agent, {}, response);
    SEPSET_ASSIGN_OR_RETURN(std::vector<VariableId> variables, Queried(agent, request));
    if (request.variables().empty()) {
      std::erase_if(variables, [&](VariableId id) { return interpreter->field().IsUndecided(id); });
    }
    return interpreter->Query(variables, request.explain(), response);
  }
  SEPSET_ASSIGN_OR_RETURN(const auto reasoner, agent.reasoner());
  SEPSET_ASSIGN_OR_RETURN(const std::vector<VariableId> variables, Queried(agent, request));
  const auto [answer, freshness] = reasoner->live().belief_state.Conclude(variables);
  if (std::isinf(answer.log_probabilities[0])) return reasoner->DescribeConflict();
  SEPSET_RETURN_IF_ERROR(reasoner->subnet().CheckAnswerable(variables));

  WriteMarginals(agent.model(), variables, answer.marginals, response);
  SayBasis(agent, freshness, response);
  if (freshness.has_scale && reasoner->subnet().complete() && response->stale().empty() &&
      response->ignored_evidence().empty()) {
    response->set_log_evidence(answer.log_probabilities[0]);
  }
  if (request.explain()) {
    SEPSET_ASSIGN_OR_RETURN(*response->mutable_explanation(),
                            Explain(reasoner->live(), variables, context.deadline));
  }
  return absl::OkStatus();
}

absl::Status RankTests(AgentState& agent, const CallContext& context,
                       const v1::RankTestsRequest& request, v1::RankTestsResponse* response) {
  SEPSET_ASSIGN_OR_RETURN(const auto reasoner, agent.reasoner());
  const BeliefState::Knowledge knowledge = reasoner->live().belief_state.knowledge();
  SayBasis(agent, knowledge.freshness, response);
  return RankNextTests(reasoner->subnet(), knowledge, agent.vocabulary(), request, context.deadline,
                       response);
}

absl::Status LoadCases(AgentState& agent, const CallContext&, const v1::LoadCasesRequest& request,
                       v1::LoadCasesResponse*) {
  if (const auto interpreter = agent.interpreter()) return interpreter->LoadCases(request);
  SEPSET_ASSIGN_OR_RETURN(const auto reasoner, agent.reasoner());
  return reasoner->LoadCases(request);
}

absl::Status TakeAnswers(AgentState& agent, const CallContext&,
                         const v1::TakeAnswersRequest& request, v1::TakeAnswersResponse* response) {
  if (const auto interpreter = agent.interpreter()) {
    return interpreter->TakeAnswers(request.batch(), response);
  }
  SEPSET_ASSIGN_OR_RETURN(const auto reasoner, agent.reasoner());
  return reasoner->TakeAnswers(request.batch(), response);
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
