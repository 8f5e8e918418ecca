// How a stream of cases is cut up.
#pragma once

#include <span>

#include "sepset/v1/owner.pb.h"

namespace sepset {

// A thread that waits for daemons leaves its core free for another.
inline constexpr int kThreadsPerCoreForDaemons = 2;

// What one case costs a whole system.
struct CaseCost {
  explicit CaseCost(std::span<const v1::DescribeResponse> agents);

  double work = 1;              // Multiplications.
  double states = 1;            // Of all the variables.
  double numbers = 1;           // In the answers and the beliefs.
  double most_at_an_agent = 1;  // Of those numbers.
  int lanes = 1;                // Of the agent with the most work.
};

struct BatchSizing {
  int ways = 1;         // How many batches are under way at a time.
  int batch_cases = 1;  // Enough to be worth a batch's calls, and still small in memory.
  int page_cases = 1;   // How many cases' text to print at a time.
};

// For about `cases` in all, on so many threads.
BatchSizing ChooseBatchSizing(const CaseCost& cost, bool in_process, int threads, double cases);

}  // namespace sepset
