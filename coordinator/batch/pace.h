// How a stream of cases is cut up.
#pragma once

#include "coordinator/batch/catalogue.h"

namespace sepset {

struct Pace {
  int ways = 1;         // How many batches are under way at a time.
  int batch_cases = 1;  // Enough to be worth a batch's calls, and still small in memory.
  int page_cases = 1;   // How many cases' text to print at a time.
};

// For about `cases` in all, on the threads that the process may use.
Pace ChoosePace(const Catalogue& catalogue, bool in_process, double cases);

}  // namespace sepset
