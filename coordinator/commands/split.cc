#include "common/base/output_file.h"
#include "common/base/text.h"
#include "common/cli/table.h"
#include "common/model/read_model.h"
#include "common/model/write_bif.h"
#include "common/topology/cluster_folder.h"
#include "coordinator/cluster/other_clusters.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/note.h"
#include "coordinator/commands/system_flags.h"
#include "coordinator/sectioning/leftover_subnets.h"
#include "coordinator/sectioning/replace_files.h"
#include "coordinator/sectioning/section.h"

namespace sepset {
namespace {

struct SplitFlags {
  std::string model;
  int agents = 0;
  std::string out;
  bool force = false;
};

std::string SubnetsTable(const Sectioning& sectioning) {
  const Topology& system = sectioning.system;
  Table table({{"agent"}, {"variables", true}, {"linked to"}, {"d-sepset", true}});
  for (size_t agent = 0; agent < system.agents.size(); ++agent) {
    std::vector<std::string> row = {system.agents[agent].name,
                                    std::to_string(sectioning.subnets[agent].variables.size())};
    if (agent > 0) {
      const Topology::Link& link = system.links[agent - 1];
      row.insert(row.end(), {link.a, std::to_string(link.shared.size())});
    }
    table.AddRow(std::move(row));
  }
  return table.ToString();
}

bool HasCluster(const std::filesystem::path& system_file) {
  const absl::StatusOr<std::filesystem::path> folder = ClusterFolder(system_file);
  std::error_code ignored;
  return folder.ok() && (std::filesystem::exists(*folder, ignored) ||
                         !ClustersOfSameFile(*folder, system_file).empty());
}

void ReportLeftovers(const LeftoverSubnets& leftovers, const std::filesystem::path& system_file) {
  const auto path = [&](const auto& name) { return (system_file.parent_path() / name).string(); };
  for (const std::filesystem::path& name : leftovers.removable) {
    Print(fmt::format("Removed {}, of the earlier split.\n", Printable(path(name))));
  }
  for (const std::filesystem::path& name : leftovers.kept) {
    PrintNote(path(name) + " is no part of this split; it stays, as it may hold your own work");
  }
  if (!HasCluster(system_file)) return;
  PrintNote(fmt::format(
      "the earlier split is still up; run `sepset up {}`, and then enter again the evidence on any "
      "variable that has moved to another part",
      system_file.string()));
}

absl::Status Split(const SplitFlags& flags) {
  if (flags.agents < 1) return InvalidArgument("--agents must be at least 1");
  const std::filesystem::path folder = flags.out;
  const std::filesystem::path system_file = folder / "system.yaml";
  SEPSET_RETURN_IF_ERROR(CheckMayWrite(system_file, flags.force));
  SEPSET_ASSIGN_OR_RETURN(const Model network, ReadModel(flags.model));
  if (network.kind == Model::Kind::kBareGraph) {
    return InvalidArgument("{} is a bare graph, and only a network can be split", flags.model);
  }
  Progress progress;
  progress.Set("searching for a small junction tree");
  const Sectioning sectioning = SectionNetwork(network, flags.agents);
  progress.Clear();

  const std::vector<Topology::Agent>& agents = sectioning.system.agents;
  for (const Topology::Agent& agent : agents) {
    SEPSET_RETURN_IF_ERROR(CheckMayWrite(folder / agent.model, flags.force));
  }
  std::vector<NewFile> files;
  files.reserve(agents.size() + 1);
  for (size_t agent = 0; agent < agents.size(); ++agent) {
    files.push_back({agents[agent].model, ToBif(sectioning.subnets[agent])});
  }
  files.push_back({system_file.filename(), ToYaml(sectioning.system)});
  const LeftoverSubnets leftovers = FindLeftoverSubnets(system_file, agents.size(), flags.model);
  SEPSET_RETURN_IF_ERROR(ReplaceFiles(folder, files, leftovers.removable));
  Print(fmt::format("{}\nWrote {} and {}.\n", SubnetsTable(sectioning),
                    Printable(system_file.string()), Counted(agents.size(), "subnet")));
  if (agents.size() < flags.agents) {
    Print(fmt::format("The structure allows only {}, not {}: its junction tree has {}.\n",
                      Counted(agents.size(), "agent"), flags.agents,
                      Counted(agents.size(), "clique")));
  }
  ReportLeftovers(leftovers, system_file);
  return absl::OkStatus();
}

}  // namespace

Command SplitCommand() {
  auto flags = std::make_shared<SplitFlags>();
  return {.name = "split",
          .summary = "Section one network into balanced subnets, and write their system file",
          .examples = {"sepset split plant.xdsl --agents 4 --out plant"},
          .options = {{"MODEL", &flags->model, "The network", {}, {}, /*required=*/true},
                      {"--agents", &flags->agents, "How many subnets", "N", {}, /*required=*/true},
                      {"-o,--out", &flags->out, "Where to write", "FOLDER", {}, /*required=*/true},
                      {"--force", &flags->force,
                       "Replace an earlier split, or other files in the way"}},
          .run = [flags] { return Split(*flags); }};
}

}  // namespace sepset
