#include "agent/inference/reasoner.h"

#include <absl/algorithm/container.h>

#include <algorithm>

#include "agent/inference/evidence_book.h"

namespace sepset {
namespace {

// Of cases times (variables or their states, or the entries of a belief) in one batch.
constexpr double kMaxBatchEntries = 1 << 24;

absl::StatusOr<Cases> ReadCases(const Model& model, const v1::LoadCasesRequest& request) {
  const absl::Status malformed =
      InvalidArgument("the cases name a variable, state or finding that does not exist");
  if (request.ends().empty() || !absl::c_is_sorted(request.ends()) ||
      *request.ends().rbegin() != request.variables_size() ||
      request.variables_size() != request.states_size()) {
    return malformed;
  }
  Cases cases{.ends = {request.ends().begin(), request.ends().end()}};
  cases.findings.reserve(request.variables_size());
  for (int i = 0; i < request.variables_size(); ++i) {
    const uint32_t variable = request.variables(i);
    const uint32_t state = request.states(i);
    if (variable >= model.variables.size() || state >= model.variables[variable].states.size()) {
      return malformed;
    }
    cases.findings.push_back({static_cast<VariableId>(variable), static_cast<int>(state)});
  }
  for (const v1::LoadCasesRequest::Likelihood& given : request.likelihoods()) {
    if (given.variable() >= model.variables.size()) return malformed;
    cases.likelihoods.push_back({static_cast<VariableId>(given.variable()),
                                 {given.weights().begin(), given.weights().end()}});
    SEPSET_RETURN_IF_ERROR(
        CheckWeights(model.variables[given.variable()], cases.likelihoods.back().weights));
  }
  return cases;
}

}  // namespace

Reasoner::Reasoner(std::shared_ptr<const Subnet> subnet, Situation::EvidenceSource evidence,
                   uint64_t incarnation)
    : subnet_(std::move(subnet)),
      live_(std::make_shared<Inquiry>(subnet_, std::move(evidence), incarnation)) {}

absl::StatusOr<std::shared_ptr<Inquiry>> Reasoner::Find(uint64_t batch) const {
  if (batch == 0) return live_;
  const std::lock_guard lock(mutex_);
  for (const auto& [id, inquiry] : batches_) {
    if (id == batch) return inquiry;
  }
  return NotFound("{} has not loaded that batch of cases", subnet_->neighbourhood().name());
}

absl::Status Reasoner::LoadCases(const v1::LoadCasesRequest& request) {
  const Neighbourhood& neighbourhood = subnet_->neighbourhood();
  const Model& model = subnet_->model();
  if (neighbourhood.size() > 0 && !neighbourhood.options().policy.consent.batches) {
    return PermissionDenied("hypothetical cases need the consent `batches` in {}'s config",
                            neighbourhood.name());
  }
  if (request.batch() == 0) return InvalidArgument("a batch's number must not be 0");
  SEPSET_ASSIGN_OR_RETURN(Cases cases, ReadCases(model, request));

  double states = 0;
  for (const uint32_t variable : request.queried()) {
    if (variable >= model.variables.size()) return InvalidArgument("no such variable to query");
    states += model.variables[variable].states.size();
  }
  const double entries =
      std::max({states, subnet_->belief_entries(), static_cast<double>(model.variables.size())});
  if (cases.size() > 1 && cases.size() * entries > kMaxBatchEntries) {
    return ResourceExhausted("a batch may have at most {:.0f} cases here",
                             std::max(1.0, std::floor(kMaxBatchEntries / entries)));
  }

  auto inquiry = std::make_shared<Inquiry>(
      subnet_, request.batch(), std::move(cases),
      std::vector<VariableId>(request.queried().begin(), request.queried().end()));
  const std::lock_guard lock(mutex_);
  std::erase_if(batches_, [&](const auto& batch) { return batch.first == request.batch(); });
  if (batches_.size() == kMaxBatches) batches_.pop_front();
  batches_.emplace_back(request.batch(), std::move(inquiry));
  return absl::OkStatus();
}

absl::Status Reasoner::TakeAnswers(uint64_t batch, v1::TakeAnswersResponse* response) {
  if (batch == 0) return InvalidArgument("a batch's number must not be 0");
  SEPSET_ASSIGN_OR_RETURN(const std::shared_ptr<Inquiry> inquiry, Find(batch));
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(batches_, [&](const auto& loaded) { return loaded.first == batch; });
  }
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
