#include "common/base/text.h"
#include "common/base/threads.h"
#include "common/cli/json.h"
#include "common/cli/table.h"
#include "coordinator/cluster/daemon_fleet.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/system_flags.h"

namespace sepset {
namespace {

struct TriangulateFlags : CompileFlags {
  bool json = false;
};

int LargestClique(const v1::Tree& tree) {
  int largest = 0;
  for (const auto& clique : tree.cliques()) largest = std::max(largest, clique.variables_size());
  return largest;
}

Json TreesJson(const std::vector<v1::DescribeResponse>& agents) {
  Json trees = Json::object();
  for (const v1::DescribeResponse& agent : agents) {
    Json fill_ins = Json::array();
    for (const v1::Edge& edge : agent.structure().fill_ins()) {
      fill_ins.push_back(Json::array({edge.a(), edge.b()}));
    }
    const v1::Tree& tree = agent.structure().junction_tree();
    AddMember(trees, agent.agent(),
              {{"fill_ins", std::move(fill_ins)},
               {"table_entries", JsonCount(agent.table_entries())},
               {"cliques", tree.cliques_size()},
               {"largest_clique", LargestClique(tree)}});
  }
  return trees;
}

std::string TreesTable(const std::vector<v1::DescribeResponse>& agents) {
  Table table({{"agent"},
               {"variables", true},
               {"fill-ins", true},
               {"cliques", true},
               {"largest", true},
               {"table entries", true}});
  double entries = 0;
  for (const v1::DescribeResponse& agent : agents) {
    const v1::Tree& tree = agent.structure().junction_tree();
    table.AddRow({agent.agent(), std::to_string(agent.variables_size()),
                  std::to_string(agent.structure().fill_ins_size()),
                  std::to_string(tree.cliques_size()), std::to_string(LargestClique(tree)),
                  fmt::format("{:.15g}", agent.table_entries())});
    entries += agent.table_entries();
  }
  if (agents.size() > 1) table.AddRow({"all", "", "", "", "", fmt::format("{:.15g}", entries)});
  return agents.empty() ? "" : table.ToString() + "\n";
}

absl::Status TriangulateSystem(const TriangulateFlags& flags) {
  const ThreadLimit limit(flags.threads);
  SEPSET_ASSIGN_OR_RETURN(Topology system, ReadSystem(flags.file));
  SEPSET_ASSIGN_OR_RETURN(const RootedTree tree, RootHypertree(system, flags.root));
  SEPSET_ASSIGN_OR_RETURN(const auto fleet, StartFleet(std::move(system), flags.FleetOptions()));
  Progress progress;
  SEPSET_ASSIGN_OR_RETURN(
      const Compiled compiled,
      CompileSystem(*fleet, tree, flags.Compilation(CompileOptions::Goal::kTrees, progress)));
  std::vector<v1::DescribeResponse> agents;
  if (fleet->owner() != nullptr) {
    SEPSET_ASSIGN_OR_RETURN(agents, DescribeAgents(*fleet, /*structure=*/true));
  }
  progress.Clear();
  if (flags.json) {
    Print(JsonLine({{"rounds", compiled.rounds}, {"agents", TreesJson(agents)}}));
  } else {
    Print(fmt::format("{}Triangulated {}.\n", TreesTable(agents),
                      fleet->system().sensing ? "by each agent alone, around the events"
                                              : "in " + Counted(compiled.rounds, "round")));
  }
  return absl::OkStatus();
}

}  // namespace

Command TriangulateCommand() {
  auto flags = std::make_shared<TriangulateFlags>();
  return {.name = "triangulate",
          .summary = "Triangulate cooperatively, and show the fill-ins and table sizes",
          .examples = {"sepset triangulate system.yaml",
                       "sepset triangulate system.yaml --method published --root pump --json"},
          .options = flags->StartOptions(
              flags->MethodOptions({{"--json", &flags->json, "Print a line of JSON"}})),
          .run = [flags] { return TriangulateSystem(*flags); }};
}

}  // namespace sepset
