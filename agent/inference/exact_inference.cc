#include "agent/inference/exact_inference.h"

#include "agent/inference/answer_wire.h"
#include "agent/inference/conflict.h"

namespace sepset {

ExactInference::ExactInference(std::shared_ptr<const Subnet> subnet, EvidenceSource evidence)
    : subnet_(std::move(subnet)),
      live_(std::make_shared<Inquiry>(subnet_, std::move(evidence))),
      batches_(subnet_->neighbourhood().name()) {}

absl::StatusOr<std::shared_ptr<Inquiry>> ExactInference::Find(uint64_t batch) const {
  if (batch == 0) return live_;
  return batches_.Find(batch);
}

absl::Status ExactInference::DescribeConflict() const {
  const Neighbourhood& neighbourhood = subnet_->neighbourhood();
  const BeliefState::Knowledge knowledge = live_->belief_state.knowledge();
  const auto impossible = [&](const Cases& evidence, std::span<const int> links) {
    std::vector<std::shared_ptr<const Belief>> beliefs(neighbourhood.size());
    for (const int link : links) beliefs[link] = knowledge.beliefs[link];
    return live_->belief_state.Impossible(evidence, beliefs);
  };
  const Conflict conflict = FindConflict(*knowledge.evidence, neighbourhood.size(),
                                         *neighbourhood.options().clock, impossible);
  std::vector<std::string> sides;
  sides.reserve(conflict.messages.size());
  for (const int link : conflict.messages) {
    sides.push_back(
        fmt::format("the evidence at or beyond {}", neighbourhood.link(link).neighbour()));
  }
  return ImpossibleEvidence(subnet_->model(), conflict.observed, sides);
}

void ExactInference::Report(v1::GetStatusResponse* status) const {
  const Freshness freshness = live_->belief_state.freshness();
  const bool ready = freshness.communicated_at || subnet_->neighbourhood().size() == 0;
  status->set_phase(ready ? v1::PHASE_READY : v1::PHASE_COMPILED);
  status->mutable_stale()->Add(freshness.stale.begin(), freshness.stale.end());
  if (freshness.communicated_at) *status->mutable_communicated_at() = *freshness.communicated_at;
  status->set_impossible_evidence(live_->belief_state.Impossible());
}

absl::Status ExactInference::LoadCases(const v1::LoadCasesRequest& request) {
  SEPSET_ASSIGN_OR_RETURN(Cases cases,
                          ReadBatch(subnet_->neighbourhood(), request, subnet_->belief_entries()));
  std::vector<VariableId> queried(request.queried().begin(), request.queried().end());
  SEPSET_RETURN_IF_ERROR(subnet_->CheckAnswerable(queried));
  auto inquiry =
      std::make_shared<Inquiry>(subnet_, request.batch(), std::move(cases), std::move(queried));
  batches_.Add(request.batch(), std::move(inquiry));
  return absl::OkStatus();
}

absl::Status ExactInference::TakeAnswers(uint64_t batch, v1::TakeAnswersResponse* response) {
  SEPSET_ASSIGN_OR_RETURN(const std::shared_ptr<Inquiry> inquiry, batches_.Take(batch));
  const std::vector<VariableId>& queried = inquiry->belief_state.queried();
  const auto [answer, freshness] = inquiry->belief_state.Conclude(queried);
  if (!freshness.stale.empty()) {
    return Unavailable("{} took no part in this batch", freshness.stale.front().agent());
  }
  WriteLogProbabilities(answer.log_probabilities, freshness.has_scale && subnet_->complete(),
                        response->mutable_log_evidence());
  response->mutable_marginals()->Assign(answer.marginals.begin(), answer.marginals.end());

  const auto explanation = inquiry->explainer.Current();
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

}  // namespace sepset
