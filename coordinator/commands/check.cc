#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/topology/agent_graph.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/system_flags.h"

namespace sepset {
namespace {

// Neighbours' private variables may have one name, but more often it is missing from `shared`.
absl::Status NoteNamesakes(const Fleet& fleet) {
  SEPSET_ASSIGN_OR_RETURN(const auto agents, DescribeAgents(fleet));
  std::vector<absl::flat_hash_set<std::string_view>> names(agents.size());
  for (size_t agent = 0; agent < agents.size(); ++agent) {
    for (const auto& variable : agents[agent].variables()) names[agent].insert(variable.name());
  }
  const AgentGraph graph(fleet.system());
  for (const System::Link& link : fleet.system().links) {
    const auto [fewer, more] = std::minmax({graph.Id(link.a), graph.Id(link.b)}, [&](int a, int b) {
      return names[a].size() < names[b].size();
    });
    const auto namesake = absl::c_find_if(agents[fewer].variables(), [&](const auto& variable) {
      return names[more].contains(variable.name()) &&
             !std::ranges::binary_search(link.shared, variable.name());
    });
    if (namesake == agents[fewer].variables().end()) continue;
    fmt::print(stderr, "{} and {} both have {} and do not share it, so it is two variables.\n",
               link.a, link.b, Quoted(namesake->name()));
  }
  return absl::OkStatus();
}

absl::Status Check(const CompileFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const System system, ReadSystem(flags.file));
  SEPSET_ASSIGN_OR_RETURN(const RootedTree tree, HangHypertree(system, flags.root));
  absl::StatusOr<std::unique_ptr<Fleet>> fleet = flags.Attach(/*must_be_current=*/true);
  if (!fleet.ok() && system.local()) {
    // Models that are not up, or have changed since, are checked as they stand on the disk.
    Fleet::Options options = flags.FleetOptions();
    options.in_process = true;
    fleet = Fleet::Start(system, options);
  }
  SEPSET_RETURN_IF_ERROR(fleet.status());
  Progress progress;
  SEPSET_RETURN_IF_ERROR(
      CompileSystem(**fleet, tree, flags.Compilation(CompileOptions::Goal::kVerified, progress))
          .status());
  progress.Clear();
  if (system.local() && !system.sensing) SEPSET_RETURN_IF_ERROR(NoteNamesakes(**fleet));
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
