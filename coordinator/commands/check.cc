#include "common/base/text.h"
#include "coordinator/cluster/daemon_fleet.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/system_flags.h"
#include "coordinator/fleet/namesakes.h"

namespace sepset {
namespace {

absl::Status Check(const CompileFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const Topology system, ReadSystem(flags.file));
  SEPSET_ASSIGN_OR_RETURN(const RootedTree tree, RootHypertree(system, flags.root));
  absl::StatusOr<std::unique_ptr<Fleet>> fleet = flags.Attach(/*must_be_current=*/true);
  if (!fleet.ok() && system.local()) {
    // Models that are not up, or have changed since, are checked as they stand on the disk.
    Fleet::Options options = flags.FleetOptions();
    options.in_process = true;
    fleet = StartFleet(system, options);
  }
  SEPSET_RETURN_IF_ERROR(fleet.status());
  Progress progress;
  SEPSET_RETURN_IF_ERROR(
      CompileSystem(**fleet, tree, flags.Compilation(CompileOptions::Goal::kVerified, progress))
          .status());
  progress.Clear();
  if (system.local()) {
    SEPSET_ASSIGN_OR_RETURN(const auto agents, DescribeAgents(**fleet));
    for (const std::string& note : SuspectNamesakes(system, agents))
      fmt::print(stderr, "{}\n", note);
  }
  Print(fmt::format("The models fit together: {}, {}.\n", Counted(system.agents.size(), "agent"),
                    Counted(system.links.size(), "link")));
  return absl::OkStatus();
}

}  // namespace

Command CheckCommand() {
  auto flags = std::make_shared<CompileFlags>();
  return {.name = "check",
          .summary = "Verify that the agents' models fit together, and change nothing",
          .examples = {"sepset check system.yaml"},
          .options = flags->Options(flags->MethodOptions({})),
          .run = [flags] { return Check(*flags); }};
}

}  // namespace sepset
