#include "library/batch_sizing.h"

#include <algorithm>
#include <cmath>
#include <utility>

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
constexpr BatchBudget kFrugalDaemonBudget{.work = 5e8, .numbers = 1 << 18};
// If a batch is one block of vector lanes, an agent keeps its upward messages from the collect to
// the distribute. That saves more than the extra calls cost, so up to this many blocks become one
// batch each.
constexpr double kFewBlocks = 4;
// What an agent takes in one batch.
constexpr double kMaxNumbersAtAnAgent = 1 << 24;
constexpr double kMaxStatesOnAPage = 1 << 18;

// In whole vector lanes, if the agents take that many.
int CasesWithin(const CaseCost& cost, const BatchBudget& budget, double most) {
  const double affordable = std::min(budget.work / cost.work, budget.numbers / cost.numbers);
  const double blocks = std::ceil(affordable / cost.lanes);
  const double whole_lanes =
      std::min(blocks <= kFewBlocks ? 1 : blocks, std::ceil(most / cost.lanes)) * cost.lanes;
  return std::max(1.0, std::min(whole_lanes, kMaxNumbersAtAnAgent / cost.most_at_an_agent));
}

}  // namespace

CaseCost::CaseCost(std::span<const v1::DescribeResponse> agents) {
  std::pair<int64_t, int> busiest = {0, 1};
  for (const v1::DescribeResponse& agent : agents) {
    double own_states = 0;
    for (const auto& variable : agent.variables()) own_states += variable.states_size();
    work += agent.work_per_case();
    states += own_states;
    numbers += own_states + agent.belief_entries();
    most_at_an_agent = std::max(most_at_an_agent, own_states + agent.belief_entries());
    busiest = std::max(busiest, {agent.work_per_case(), agent.lanes()});
  }
  lanes = busiest.second;
}

BatchSizing ChooseBatchSizing(const CaseCost& cost, bool in_process, int threads, double cases) {
  const int ways = threads * (in_process ? 1 : kThreadsPerCoreForDaemons);
  // Whoever asks for one thread is taken to be short of memory too.
  const BatchBudget& between_processes = threads == 1 ? kFrugalDaemonBudget : kDaemonBudget;
  const BatchBudget& budget = in_process ? kInProcessBudget : between_processes;
  const double page = std::min<double>(CasesWithin(cost, kInProcessBudget, kMaxNumbersAtAnAgent),
                                       kMaxStatesOnAPage / cost.states);
  return {.ways = ways,
          .batch_cases = CasesWithin(cost, budget, cases / ways),
          .page_cases = std::max(1, static_cast<int>(page))};
}

}  // namespace sepset
