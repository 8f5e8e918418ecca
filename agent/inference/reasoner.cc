#include "agent/inference/reasoner.h"

namespace sepset {

Reasoner::Reasoner(std::shared_ptr<const Subnet> subnet, Situation::EvidenceSource evidence,
                   uint64_t incarnation)
    : subnet_(std::move(subnet)),
      live_(std::make_shared<Inquiry>(subnet_, std::move(evidence), incarnation)),
      batches_(subnet_->neighbourhood().name()) {}

absl::StatusOr<std::shared_ptr<Inquiry>> Reasoner::Find(uint64_t batch) const {
  if (batch == 0) return live_;
  return batches_.Find(batch);
}

absl::Status Reasoner::LoadCases(const v1::LoadCasesRequest& request) {
  SEPSET_ASSIGN_OR_RETURN(Cases cases,
                          ReadBatch(subnet_->neighbourhood(), request, subnet_->belief_entries()));
  auto inquiry = std::make_shared<Inquiry>(
      subnet_, request.batch(), std::move(cases),
      std::vector<VariableId>(request.queried().begin(), request.queried().end()));
  batches_.Add(request.batch(), std::move(inquiry));
  return absl::OkStatus();
}

absl::Status Reasoner::TakeAnswers(uint64_t batch, v1::TakeAnswersResponse* response) {
  SEPSET_ASSIGN_OR_RETURN(const std::shared_ptr<Inquiry> inquiry, batches_.Take(batch));
  const std::vector<VariableId>& queried = inquiry->situation.queried();
  const auto [answer, freshness] = inquiry->situation.Conclude(queried);
  if (!freshness.stale.empty()) {
    return Unavailable("{} took no part in this batch", freshness.stale.front().agent());
  }
  response->mutable_log_evidence()->Assign(answer.log_probabilities.begin(),
                                           answer.log_probabilities.end());
  response->mutable_marginals()->Assign(answer.marginals.begin(), answer.marginals.end());

  const auto explanation = inquiry->explainer.Current();
  if (explanation == nullptr) return absl::OkStatus();
  response->mutable_explanation_log_probabilities()->Assign(explanation->log_probabilities.begin(),
                                                            explanation->log_probabilities.end());
  const size_t stride = subnet_->model().variables.size();
  for (size_t index = 0; index < answer.log_probabilities.size(); ++index) {
    for (const VariableId variable : queried) {
      response->add_explanation(explanation->states[index * stride + variable]);
    }
  }
  return absl::OkStatus();
}

}  // namespace sepset
