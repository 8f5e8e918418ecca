#include "agent/inference/exact_inference.h"

#include <cmath>

#include "agent/inference/answer_wire.h"
#include "agent/inference/communication.h"
#include "agent/inference/conflict.h"
#include "agent/inference/describe.h"
#include "agent/inference/test_ranking.h"

namespace sepset {
namespace {

// The coordinator starts the first communication straight after the commit. If none has come after
// this long, the coordinator has probably failed, and the agent calls its neighbours itself.
constexpr absl::Duration kFirstContactTime = absl::Seconds(2);

template <typename Response>
void WriteFreshness(const Freshness& freshness, Response* response) {
  response->mutable_stale()->Add(freshness.stale.begin(), freshness.stale.end());
  if (freshness.communicated_at) *response->mutable_communicated_at() = *freshness.communicated_at;
}

// This agent's part in the communication that a call belongs to.
template <typename Request>
Communication CommunicationFor(BeliefState& beliefs, const CallContext& context,
                               const Request& request) {
  return {beliefs, {request.unreachable().begin(), request.unreachable().end()}, context.deadline};
}

}  // namespace

ExactInference::ExactInference(std::shared_ptr<const Subnet> subnet, const InferenceInputs& inputs)
    : InferenceMode(subnet->neighbourhood().name(),
                    WrongCompilation(subnet->neighbourhood().name())),
      subnet_(std::move(subnet)),
      vocabulary_(*inputs.vocabulary),
      live_(std::make_shared<Scope>(subnet_, inputs.evidence)),
      batches_(neighbourhood().name()) {
  if (inputs.stored_beliefs != nullptr) live_->beliefs.Restore(*inputs.stored_beliefs);
  if (!inputs.idle) {
    live_->beliefs.ExpectContactBy(neighbourhood().options().clock->Steady() + kFirstContactTime);
  }
}

absl::StatusOr<std::shared_ptr<ExactInference::Scope>> ExactInference::Find(uint64_t batch) const {
  if (batch == 0) return live_;
  return batches_.Find(batch);
}

absl::Status ExactInference::Query(const CallContext& context, const v1::QueryRequest& request,
                                   v1::QueryResponse* response) {
  SEPSET_ASSIGN_OR_RETURN(
      const std::vector<VariableId> variables,
      vocabulary_.FindAll({request.variables().begin(), request.variables().end()}));
  SEPSET_ASSIGN_OR_RETURN(const auto result, live_->beliefs.Query(variables, context.stop));
  const auto& [answer, inputs] = result;
  if (std::isinf(answer.log_probabilities[0])) return DescribeConflict(inputs, context.stop);
  SEPSET_RETURN_IF_ERROR(subnet_->CheckAnswerable(variables));

  WriteMarginals(subnet_->model(), variables, answer.marginals, response);
  WriteFreshness(inputs.freshness, response);
  if (HaveScale(inputs.beliefs) && subnet_->complete() && inputs.freshness.stale.empty() &&
      !inputs.evidence->some_ignored) {
    response->set_log_evidence(answer.log_probabilities[0]);
  }
  if (request.explain()) {
    SEPSET_ASSIGN_OR_RETURN(*response->mutable_explanation(), Explain(context, variables));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Explanation> ExactInference::Explain(const CallContext& context,
                                                        const std::vector<VariableId>& variables) {
  Explainer& explainer = live_->explainer;
  if (neighbourhood().size() == 0 && explainer.Current() == nullptr) {
    SEPSET_RETURN_IF_ERROR(explainer.RunAsRoot(context.deadline, context.stop));
  }
  const auto current = explainer.Current();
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
  WriteAssignments(subnet_->model(), variables, states, explanation.mutable_assignments());
  return explanation;
}

absl::Status ExactInference::DescribeConflict(const BeliefState::Snapshot& snapshot,
                                              const std::stop_token& stop) const {
  const auto impossible = [&](const Cases& evidence, std::span<const int> links) {
    LinkBeliefs beliefs(neighbourhood().size());
    for (const int link : links) beliefs[link] = snapshot.beliefs[link];
    return stop.stop_requested() || live_->beliefs.IsImpossible(evidence, beliefs);
  };
  const Conflict conflict = FindConflict(*snapshot.evidence, neighbourhood().size(),
                                         *neighbourhood().options().clock, impossible);
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(stop));
  std::vector<std::string> sides;
  sides.reserve(conflict.messages.size());
  for (const int link : conflict.messages) {
    sides.push_back(
        fmt::format("the evidence at or beyond {}", neighbourhood().link(link).neighbour()));
  }
  return ImpossibleEvidence(subnet_->model(), conflict.observed, sides);
}

absl::Status ExactInference::RankTests(const CallContext& context,
                                       const v1::RankTestsRequest& request,
                                       v1::RankTestsResponse* response) {
  const BeliefState::Snapshot snapshot = live_->beliefs.TakeSnapshot();
  WriteFreshness(snapshot.freshness, response);
  return RankNextTests(*subnet_, snapshot, vocabulary_, request, context, response);
}

absl::Status ExactInference::LoadCases(const CallContext& context,
                                       const v1::LoadCasesRequest& request) {
  BeliefState::Batch batch{.id = request.batch(),
                           .queried = {request.queried().begin(), request.queried().end()},
                           .stop = context.stop};
  SEPSET_ASSIGN_OR_RETURN(batch.cases,
                          ReadBatch(neighbourhood(), request, subnet_->belief_entries()));
  SEPSET_RETURN_IF_ERROR(subnet_->CheckAnswerable(batch.queried));
  batches_.Add(request.batch(), std::make_shared<Scope>(subnet_, std::move(batch)));
  return absl::OkStatus();
}

absl::Status ExactInference::TakeAnswers(const CallContext& context,
                                         const v1::TakeAnswersRequest& request,
                                         v1::TakeAnswersResponse* response) {
  SEPSET_ASSIGN_OR_RETURN(const std::shared_ptr<Scope> batch, batches_.Take(request.batch()));
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(context.stop));
  const std::vector<VariableId>& queried = batch->beliefs.queried();
  SEPSET_ASSIGN_OR_RETURN(const auto result, batch->beliefs.Query(queried, batch->beliefs.stop()));
  const auto& [answer, inputs] = result;
  if (!inputs.freshness.stale.empty()) {
    return Unavailable("{} took no part in this batch", inputs.freshness.stale.front().agent());
  }
  WriteLogProbabilities(answer.log_probabilities, HaveScale(inputs.beliefs) && subnet_->complete(),
                        response->mutable_log_evidence());
  response->mutable_marginals()->Assign(answer.marginals.begin(), answer.marginals.end());

  const auto explanation = batch->explainer.Current();
  if (explanation == nullptr) return absl::OkStatus();
  WriteLogProbabilities(explanation->log_probabilities, explanation->has_scale,
                        response->mutable_explanation_log_probabilities());
  const size_t stride = subnet_->model().variables.size();
  for (size_t index = 0; index < answer.log_probabilities.size(); ++index) {
    for (const VariableId variable : queried) {
      response->add_explanation(explanation->states[index * stride + variable]);
    }
  }
  return absl::OkStatus();
}

void ExactInference::Describe(const v1::DescribeRequest& request,
                              v1::DescribeResponse* response) const {
  DescribeSubnet(*subnet_, request, response);
  for (const VariableId id : subnet_->structure().unlinked_placeholders) {
    response->add_unlinked_placeholders(subnet_->model().variables[id].name);
  }
  response->set_work_per_case(subnet_->engine()->work_per_case());
  response->set_lanes(subnet_->engine()->lanes());
  response->set_tables_computed(live_->beliefs.tables_computed());
}

absl::Status ExactInference::Communicate(const CallContext& context,
                                         const v1::CommunicateRequest& request,
                                         v1::CommunicateResponse* response) {
  SEPSET_ASSIGN_OR_RETURN(const auto scope, Find(request.batch()));
  const std::stop_token& stop = scope->beliefs.stop();
  const std::vector<std::string> unreachable =
      CommunicationFor(scope->beliefs, context, request).RunAsRoot();
  response->mutable_unreachable()->Add(unreachable.begin(), unreachable.end());
  absl::Status status;
  if (request.explain() && unreachable.empty())
    status = scope->explainer.RunAsRoot(context.deadline, stop);
  // Neighbours that were stopped would otherwise be reported as out of reach.
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(stop));
  return status;
}

void ExactInference::AddStatus(v1::GetStatusResponse* status) const {
  const Freshness freshness = live_->beliefs.freshness();
  const bool ready = freshness.communicated_at || neighbourhood().size() == 0;
  status->set_phase(ready ? v1::PHASE_READY : v1::PHASE_COMPILED);
  WriteFreshness(freshness, status);
  status->set_impossible_evidence(live_->beliefs.IsImpossible());
}

absl::Status ExactInference::Serve(const CallContext& context, const v1::Scope& scope,
                                   const Message& request, const Message& response,
                                   absl::FunctionRef<absl::Status(Scope&, int)> handler) {
  // A neighbour on an older compilation has missed the commit. Calling it back makes it follow.
  if (const int link = neighbourhood().LinkTo(context.caller.name);
      link != kNoLink && scope.compilation() < neighbourhood().compilation()) {
    live_->beliefs.RetryLink(link);
  }
  const auto answer = [&](int link) -> absl::Status {
    SEPSET_ASSIGN_OR_RETURN(const auto found, Find(scope.batch()));
    return handler(*found, link);
  };
  return neighbourhood().Serve(context.caller, scope.compilation(), request, response, answer);
}

absl::Status ExactInference::CollectBelief(const CallContext& context,
                                           const v1::CollectBeliefRequest& request,
                                           v1::CollectBeliefResponse* response) {
  return Serve(context, request.scope(), request, *response, [&](Scope& scope, int link) {
    if (request.explanation() != 0) {
      return scope.explainer.Answer(link, request, response, context.deadline);
    }
    return CommunicationFor(scope.beliefs, context, request).AnswerCollect(link, request, response);
  });
}

absl::Status ExactInference::DistributeBelief(const CallContext& context,
                                              const v1::DistributeBeliefRequest& request,
                                              v1::DistributeBeliefResponse* response) {
  return Serve(context, request.scope(), request, *response, [&](Scope& scope, int link) {
    return CommunicationFor(scope.beliefs, context, request)
        .AnswerDistribute(link, request, response);
  });
}

absl::Status ExactInference::DistributeExplanation(const CallContext& context,
                                                   const v1::DistributeExplanationRequest& request,
                                                   v1::DistributeExplanationResponse* response) {
  return Serve(context, request.scope(), request, *response, [&](Scope& scope, int link) {
    return scope.explainer.Answer(link, request, context.deadline);
  });
}

absl::Status ExactInference::PushAndSave(absl::Time deadline) {
  absl::Status status = Communication(live_->beliefs, {}, deadline).Push();
  if (Store* const store = neighbourhood().options().store)
    status.Update(live_->beliefs.SaveBeliefs(*store));
  return status;
}

absl::Status ExactInference::Maintain(absl::Time deadline) {
  return Communication(live_->beliefs, {}, deadline)
      .Refresh(/*heartbeat=*/neighbourhood().options().live);
}

}  // namespace sepset
