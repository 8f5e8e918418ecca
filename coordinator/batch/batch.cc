#include "coordinator/batch/batch.h"

#include <cmath>
#include <utility>

#include "coordinator/fleet/communicate.h"

namespace sepset {
namespace {

template <typename T>
std::span<const T> Slice(const google::protobuf::RepeatedField<T>& all, int index, int cases) {
  const size_t size = all.size() / cases;
  return {all.data() + index * size, size};
}

}  // namespace

std::optional<CaseAnswer> BatchAnswers::Case(int index) const {
  const v1::TakeAnswersResponse& first = agents_.front();
  if (std::isinf(first.log_evidence(index))) return std::nullopt;
  CaseAnswer answer{.log_evidence = first.log_evidence(index)};
  if (!first.explanation_log_probabilities().empty()) {
    answer.mpe_log_probability = first.explanation_log_probabilities(index);
  }
  answer.parts.reserve(agents_.size());
  for (const v1::TakeAnswersResponse& agent : agents_) {
    answer.parts.push_back(
        {Slice(agent.marginals(), index, cases_), Slice(agent.explanation(), index, cases_)});
  }
  if (!interpretations_.Complete(agents_, index, answer)) return std::nullopt;
  return answer;
}

Batcher::Batcher(const Fleet& fleet, const RootedTree& tree, const Catalogue& catalogue,
                 Catalogue::Selection queried, bool explain)
    : fleet_(fleet),
      tree_(tree),
      catalogue_(catalogue),
      queried_(std::move(queried)),
      explain_(explain) {}

std::vector<v1::LoadCasesRequest> Batcher::Deal(const Cases& cases, uint64_t batch) const {
  std::vector<v1::LoadCasesRequest> requests(fleet_.size());
  for (int agent = 0; agent < fleet_.size(); ++agent) {
    requests[agent].set_batch(batch);
    requests[agent].set_explain(explain_);
    requests[agent].mutable_queried()->Assign(queried_[agent].begin(), queried_[agent].end());
  }
  for (const Likelihood& likelihood : cases.likelihoods) {
    const Catalogue::Copy& home = catalogue_.home(likelihood.variable);
    v1::LoadCasesRequest::Likelihood& dealt = *requests[home.agent].add_likelihoods();
    dealt.set_variable(home.variable);
    dealt.mutable_weights()->Assign(likelihood.weights.begin(), likelihood.weights.end());
  }
  for (int index = 0; index < cases.size(); ++index) {
    for (const Finding& finding : cases.findings_of(index)) {
      if (fleet_.system().sensing) {
        DealToEveryCopy(catalogue_, finding, requests);
        continue;
      }
      const Catalogue::Copy& home = catalogue_.home(finding.variable);
      requests[home.agent].add_variables(home.variable);
      requests[home.agent].add_states(finding.state);
    }
    for (v1::LoadCasesRequest& request : requests) request.add_ends(request.variables_size());
  }
  return requests;
}

absl::StatusOr<BatchAnswers> Batcher::Answer(const Cases& cases) {
  v1::TakeAnswersRequest take;
  take.set_batch(++last_batch_);
  Transport& owner = *fleet_.owner();
  SEPSET_RETURN_IF_ERROR(
      fleet_.CallEach<v1::LoadCasesResponse>(owner, ByAgent(Deal(cases, take.batch()))).status());
  SEPSET_RETURN_IF_ERROR(CommunicateBatch(fleet_, tree_, take.batch(), explain_));
  SEPSET_ASSIGN_OR_RETURN(auto answers,
                          fleet_.CallEach<v1::TakeAnswersResponse>(owner, Same(take)));
  return BatchAnswers(cases.size(), std::move(answers), catalogue_);
}

}  // namespace sepset
