// Answers a question block by block, in workspaces that it leases from the plan's memory budget.
#pragma once

#include <absl/container/inlined_vector.h>

#include <vector>

#include "common/engine/memory_budget.h"
#include "common/engine/plan.h"
#include "common/engine/wide.h"
#include "common/engine/workspace.h"

namespace sepset::inference {

// The workspaces that an evaluator may use. Each list goes from the fastest to the smallest.
struct WorkspaceSizes {
  struct Size {
    const Placement* placement;
    int lanes;
    double bytes;
  };

  static WorkspaceSizes ForBatches(const Plan& plan);
  static WorkspaceSizes ForSessions(const Plan& plan);

  std::vector<Size> narrow;
  std::vector<Size> wide;
};

// Answers in doubles, and again in wide numbers for just the blocks of cases that need them.
// Thread-safe.
class Evaluator {
 public:
  // Both must outlive it.
  Evaluator(const Plan& plan, const WorkspaceSizes& sizes);

  // Adds the number of tables that it computes to `steps_run`.
  Answer Evaluate(const Question& question, int64_t& steps_run);

 private:
  struct CaseRange {
    int first;
    int end;
  };
  using CaseRanges = absl::InlinedVector<CaseRange, 1>;

  // Returns the cases for which Number lacked the range.
  template <typename Number>
  CaseRanges Run(CaseRanges ranges, Job& job, int64_t& steps_run);

  const Plan& plan_;
  const WorkspaceSizes& sizes_;
  const bool for_batches_;
  CachePool narrow_;
  CachePool wide_;
};

}  // namespace sepset::inference
