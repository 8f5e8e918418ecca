#include "coordinator/batch/batch_sizing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/threads.h"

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
// An agent keeps the upward messages of only one block of lanes from collect to distribute. That
// saves more than the calls of a few blocks cost.
constexpr double kFewBlocks = 4;
// What an agent takes in one batch.
constexpr double kMaxNumbersAtAnAgent = 1 << 24;
constexpr double kMaxStatesOnAPage = 1 << 18;

// What one case costs.
struct CaseCost {
  explicit CaseCost(std::span<const v1::DescribeResponse> agents) {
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

  // In whole vector lanes, if the agents take that many.
  int CasesWithin(const BatchBudget& budget, double most) const {
    const double blocks = std::ceil(std::min(budget.work / work, budget.numbers / numbers) / lanes);
    const double whole_lanes =
        std::min(blocks <= kFewBlocks ? 1 : blocks, std::ceil(most / lanes)) * lanes;
    return std::max(1.0, std::min(whole_lanes, kMaxNumbersAtAnAgent / most_at_an_agent));
  }

  double work = 1;
  double states = 1;
  double numbers = 1;
  double most_at_an_agent = 1;
  int lanes = 1;  // Of the agent with the most work.
};

}  // namespace

BatchSizing ChooseBatchSizing(std::span<const v1::DescribeResponse> agents, bool in_process,
                              double cases) {
  const CaseCost cost(agents);
  // A thread that waits for daemons leaves its core free.
  const int ways = ThreadLimit::Current() * (in_process ? 1 : 2);
  const BatchBudget& between_processes =
      ThreadLimit::ShortOfMemory() ? kFrugalDaemonBudget : kDaemonBudget;
  const double page = std::min<double>(cost.CasesWithin(kInProcessBudget, kMaxNumbersAtAnAgent),
                                       kMaxStatesOnAPage / cost.states);
  return {.ways = ways,
          .batch_cases =
              cost.CasesWithin(in_process ? kInProcessBudget : between_processes, cases / ways),
          .page_cases = std::max(1, static_cast<int>(page))};
}

}  // namespace sepset
