// What stands behind a System. Sepset's own programs use it to reach agents that run as daemons.
#pragma once

#include <oneapi/tbb/task_arena.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/mutex.h"
#include "coordinator/fleet/compile.h"
#include "coordinator/fleet/fleet.h"
#include "coordinator/fleet/rooted_tree.h"
#include "library/batch_sizing.h"
#include "library/catalogue.h"
#include "sepset/system.h"

namespace sepset {

// Thread-safe.
class System::Impl {
 public:
  Impl(std::shared_ptr<const Fleet> fleet, RootedTree tree, int threads,
       std::span<const v1::DescribeResponse> agents);

  const Fleet& fleet() const { return *fleet_; }
  const RootedTree& tree() const { return tree_; }
  const Catalogue& catalogue() const { return *catalogue_; }
  const std::shared_ptr<const Catalogue>& shared_catalogue() const { return catalogue_; }
  const std::vector<const VariableInfo*>& variables() const { return variables_; }
  const std::vector<std::string>& agents_by_name() const { return agents_by_name_; }
  const CaseCost& cost() const { return cost_; }

  BatchSizing SizingFor(double cases) const;
  // These enclose a batch. BeginBatch gives its number, and waits while the agents hold too many.
  uint64_t BeginBatch() const;
  void EndBatch() const;
  // Runs `work` on no more threads than the caller allows.
  template <typename Work>
  auto WithinThreadLimit(const Work& work) const {
    return arena_ ? arena_->execute(work) : work();
  }

 private:
  const std::shared_ptr<const Fleet> fleet_;
  const RootedTree tree_;
  const int threads_;
  const std::shared_ptr<const Catalogue> catalogue_;
  const std::vector<const VariableInfo*> variables_;
  std::vector<std::string> agents_by_name_;
  const CaseCost cost_;
  mutable std::optional<tbb::task_arena> arena_;

  mutable Mutex mutex_;
  mutable CondVar batch_ended_;
  mutable uint64_t last_batch_ ABSL_GUARDED_BY(mutex_) = 0;
  mutable int batches_under_way_ ABSL_GUARDED_BY(mutex_) = 0;
};

// A System over agents that the caller owns, and that are compiled already. `threads` is as in
// LoadOptions.
absl::StatusOr<System> AttachSystem(std::shared_ptr<const Fleet> fleet, RootedTree tree,
                                    int threads = 0);

// CompileSystem, for a system that is to answer questions. It refuses bare graphs.
absl::Status CompileForInference(const Fleet& fleet, const RootedTree& tree,
                                 const CompileOptions& options);

// Fails if the agents of a sensor field rest on different data, and so have no joint posterior.
absl::Status CheckOneAnswer(const Results& results);

// Fails if a result of so many bytes could not fit in memory.
absl::Status CheckFitsInMemory(size_t cases, double bytes_per_case);

// The errors for evidence of probability zero, and for a call that was asked to stop.
absl::Status ImpossibleEvidenceError();
absl::Status StoppedError();

}  // namespace sepset
