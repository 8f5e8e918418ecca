#include "coordinator/fleet/commit.h"

#include <algorithm>

#include "sepset/v1/control.pb.h"

namespace sepset {
namespace {

absl::Status CommitAt(const Fleet& fleet, uint64_t compilation, std::span<const int> agents,
                      bool decided) {
  v1::CommitRequest request;
  request.set_compilation(compilation);
  request.set_decided(decided);
  request.set_owned(fleet.owner() != nullptr);
  return Fleet::Failures(fleet.TrySome<v1::CommitResponse>(fleet.control(), agents, Same(request)));
}

}  // namespace

absl::Status CommitCompilation(const Fleet& fleet, uint64_t compilation,
                               std::span<const int> agents) {
  if (agents.empty()) return absl::OkStatus();
  SEPSET_RETURN_IF_ERROR(CommitAt(fleet, compilation, agents.first(1), /*decided=*/false));
  absl::Status rest = CommitAt(fleet, compilation, agents.subspan(1), /*decided=*/true);
  if (rest.ok()) return rest;
  return {rest.code(), MessageOf(rest) +
                           "\nthe other agents have switched to the new compilation, and "
                           "one that is out of reach follows by itself when it is back"};
}

template <typename Report>
absl::StatusOr<bool> FinishCommit(const Fleet& fleet,
                                  const std::vector<absl::StatusOr<Report>>& reports) {
  uint64_t in_use = 0;
  for (const auto& report : reports) {
    if (report.ok()) in_use = std::max(in_use, report->compilation());
  }
  std::vector<int> behind;
  for (int agent = 0; agent < fleet.size() && in_use != 0; ++agent) {
    if (reports[agent].ok() && reports[agent]->prepared_compilation() == in_use)
      behind.push_back(agent);
  }
  if (behind.empty()) return false;
  // An agent refuses if its model has changed since it built, or if it lacks the memory. That must
  // not stop the new compilation which it may need.
  const absl::Status status = CommitAt(fleet, in_use, behind, /*decided=*/true);
  if (!absl::IsFailedPrecondition(status)) SEPSET_RETURN_IF_ERROR(status);
  return true;
}

template absl::StatusOr<bool> FinishCommit(
    const Fleet&, const std::vector<absl::StatusOr<v1::GetStatusResponse>>&);
template absl::StatusOr<bool> FinishCommit(
    const Fleet&, const std::vector<absl::StatusOr<v1::ConfigureResponse>>&);

}  // namespace sepset
