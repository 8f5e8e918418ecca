#include "library/system_impl.h"

#include <algorithm>
#include <utility>

#include "common/base/memory_limit.h"
#include "common/base/threads.h"

namespace sepset {

System::Impl::Impl(std::shared_ptr<const Fleet> fleet, RootedTree tree, int threads,
                   std::span<const v1::DescribeResponse> agents)
    : fleet_(std::move(fleet)),
      tree_(std::move(tree)),
      threads_(ThreadLimit::Resolve(threads)),
      catalogue_(std::make_shared<const Catalogue>(agents)),
      variables_(catalogue_->distinct().begin(), catalogue_->distinct().end()),
      cost_(agents) {
  for (const v1::DescribeResponse& agent : agents) agents_by_name_.push_back(agent.agent());
  std::ranges::sort(agents_by_name_);
  if (threads_ < ThreadLimit::Resolve(0) && fleet_->in_process()) arena_.emplace(threads_);
}

BatchSizing System::Impl::SizingFor(double cases) const {
  return ChooseBatchSizing(cost_, fleet_->in_process(), threads_, cases);
}

uint64_t System::Impl::BeginBatch() const {
  // An agent holds 256, and beyond that drops the oldest.
  constexpr int kMostUnderWay = 128;
  const MutexLock lock(mutex_);
  while (batches_under_way_ == kMostUnderWay) batch_ended_.Wait(mutex_);
  ++batches_under_way_;
  return ++last_batch_;
}

void System::Impl::EndBatch() const {
  const MutexLock lock(mutex_);
  --batches_under_way_;
  batch_ended_.NotifyOne();
}

absl::Status CheckFitsInMemory(size_t cases, double bytes_per_case) {
  constexpr double kGigabyte = 1e9;
  const double bytes = cases * bytes_per_case;
  // Asking the system takes longer than a small call does.
  if (bytes < kGigabyte / 4 || bytes <= AvailableMemoryBytes()) return absl::OkStatus();
  return ResourceExhausted("{} cases at once would take {:.3g} GB of memory; take them in parts",
                           cases, bytes / kGigabyte);
}

absl::StatusOr<System> AttachSystem(std::shared_ptr<const Fleet> fleet, RootedTree tree,
                                    int threads) {
  SEPSET_ASSIGN_OR_RETURN(const auto agents, DescribeAgents(*fleet));
  return System(
      std::make_shared<const System::Impl>(std::move(fleet), std::move(tree), threads, agents));
}

absl::Status CompileForInference(const Fleet& fleet, const RootedTree& tree,
                                 const CompileOptions& options) {
  SEPSET_ASSIGN_OR_RETURN(const Compiled compiled, CompileSystem(fleet, tree, options));
  if (!compiled.bare_graphs) return absl::OkStatus();
  return InvalidArgument("a bare graph has no probabilities; use `sepset triangulate`");
}

absl::Status CheckOneAnswer(const Results& results) {
  if (std::ranges::all_of(results.interpretations(), &Interpretation::exact))
    return absl::OkStatus();
  return InvalidArgument(
      "a report, a ranking and a sample need one answer, and these agents rest on different data");
}

absl::Status ImpossibleEvidenceError() {
  return FailedPrecondition("the evidence is impossible: it has probability zero");
}

absl::Status StoppedError() { return absl::CancelledError("the call was asked to stop"); }

}  // namespace sepset
