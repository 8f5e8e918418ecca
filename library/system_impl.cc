#include "library/system_impl.h"

#include <algorithm>
#include <utility>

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
