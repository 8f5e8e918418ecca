#include "coordinator/batch/batch.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "coordinator/fleet/communicate.h"

namespace sepset {
namespace {

struct BatchBudget {
  double work;     // Multiplications.
  double numbers;  // In the answers and the beliefs.
};
// A call between processes costs as much as half a million multiplications, so it needs more cases
// to pay for it. Within a process, small batches stay in the cache.
constexpr BatchBudget kInProcessBudget{.work = 2e7, .numbers = 1 << 15};
constexpr BatchBudget kDaemonBudget{.work = 5e8, .numbers = 1 << 20};
// Whoever asks for one thread is taken to be short of memory too.
constexpr double kShareOnOneThread = 0.25;
// An agent keeps the upward messages of only one block of lanes from collect to distribute. That
// saves more than the calls of a few blocks cost.
constexpr double kFewBlocks = 4;
// What an agent takes in one batch.
constexpr double kMaxNumbersAtAnAgent = 1 << 24;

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

int Batcher::BatchSize(double cases, int ways) const {
  const BatchBudget& budget = fleet_.in_process() ? kInProcessBudget : kDaemonBudget;
  const double share = fleet_.in_process() || ways > 2 ? 1 : kShareOnOneThread;
  return CasesWithin(budget.work, share * budget.numbers, cases / ways);
}

int Batcher::PageSize() const {
  return CasesWithin(kInProcessBudget.work, kInProcessBudget.numbers, kMaxNumbersAtAnAgent);
}

int Batcher::CasesWithin(double all_work, double all_numbers, double most) const {
  double work = 1;
  double numbers = 1;
  double most_at_an_agent = 1;
  std::pair<int64_t, int> busiest = {0, 1};  // Its work and its lanes.
  for (const v1::DescribeResponse& agent : catalogue_.agents()) {
    double held = agent.belief_entries();
    for (const auto& variable : agent.variables()) held += variable.states_size();
    work += agent.work_per_case();
    numbers += held;
    most_at_an_agent = std::max(most_at_an_agent, held);
    busiest = std::max(busiest, {agent.work_per_case(), agent.lanes()});
  }
  const int lanes = busiest.second;
  const double blocks = std::ceil(std::min(all_work / work, all_numbers / numbers) / lanes);
  const double whole_lanes =
      std::min(blocks <= kFewBlocks ? 1 : blocks, std::ceil(most / lanes)) * lanes;
  return std::max(1.0, std::min(whole_lanes, kMaxNumbersAtAnAgent / most_at_an_agent));
}

}  // namespace sepset
