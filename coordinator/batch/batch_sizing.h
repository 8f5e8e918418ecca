// How a stream of cases is cut up.
#pragma once

#include <span>

#include "sepset/v1/owner.pb.h"

namespace sepset {

struct BatchSizing {
  int ways = 1;         // How many batches are under way at a time.
  int batch_cases = 1;  // Enough to be worth a batch's calls, and still small in memory.
  int page_cases = 1;   // How many cases' text to print at a time.
};

// For about `cases` in all, on the threads that the process may use.
BatchSizing ChooseBatchSizing(std::span<const v1::DescribeResponse> agents, bool in_process,
                              double cases);

}  // namespace sepset
