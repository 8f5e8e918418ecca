#include <algorithm>
#include <set>

#include "common/base/output_file.h"
#include "common/base/paths.h"
#include "common/model/read_model.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/system_flags.h"
#include "coordinator/fleet/in_process_fleet.h"
#include "coordinator/sectioning/linking.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

struct LinkFlags {
  std::vector<std::string> models;
  std::string out;
  bool force = false;
};

// A folder stands for the models in it.
absl::StatusOr<std::vector<fs::path>> ModelFiles(const std::vector<std::string>& arguments) {
  std::vector<fs::path> files;
  for (const std::string& argument : arguments) {
    std::error_code not_a_folder;
    std::set<fs::path> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(argument, not_a_folder)) {
      const bool hidden = entry.path().filename().string().starts_with('.');
      if (!hidden && IsModelFile(entry.path())) found.insert(entry.path());
    }
    if (not_a_folder) found.insert(argument);
    if (found.empty()) return NotFound("{} holds no model ({})", argument, ModelExtensions());
    files.insert(files.end(), found.begin(), found.end());
  }
  std::set<fs::path> seen;
  for (const fs::path& file : files) {
    if (seen.insert(fs::absolute(file).lexically_normal()).second) continue;
    return InvalidArgument("{} is given twice", file.string());
  }
  return files;
}

std::string UniqueAgentName(const std::string& stem, std::set<std::string>& taken) {
  std::string name = stem;
  for (int n = 2; !taken.insert(name).second; ++n) name = fmt::format("{}-{}", stem, n);
  return name;
}

absl::Status VerifyModels(const Topology& system) {
  SEPSET_ASSIGN_OR_RETURN(const RootedTree tree, RootHypertree(system));
  SEPSET_ASSIGN_OR_RETURN(const auto fleet, StartInProcess(system, {}));
  return CompileSystem(*fleet, tree, {.goal = CompileOptions::Goal::kVerified}).status();
}

absl::Status LinkModels(const LinkFlags& flags) {
  if (!flags.out.empty()) SEPSET_RETURN_IF_ERROR(CheckMayWrite(flags.out, flags.force));
  SEPSET_ASSIGN_OR_RETURN(const std::vector<fs::path> files, ModelFiles(flags.models));
  Topology system;
  std::vector<AgentVariables> agents;
  std::set<std::string> taken;
  for (const fs::path& file : files) {
    SEPSET_ASSIGN_OR_RETURN(const Model model, ReadModel(file));
    SEPSET_ASSIGN_OR_RETURN(const Topology alone, ReadStandingSystem(file));
    AgentVariables& names =
        agents.emplace_back(AgentVariables{UniqueAgentName(alone.agents[0].name, taken)});
    for (const Variable& variable : model.variables) names.variables.push_back(variable.name);
    system.agents.push_back({.name = names.agent, .model = file});
  }
  SEPSET_ASSIGN_OR_RETURN(system.links, ProposeLinks(agents));
  for (const Topology::Link& link : system.links) {
    if (!link.shared.empty()) continue;
    fmt::print(stderr, "The link between {} and {} shares nothing; do the names agree?\n", link.a,
               link.b);
  }
  const absl::Status verified = VerifyModels(system);

  if (flags.out.empty()) {
    Print(ToYaml(system));
  } else {
    const fs::path folder = fs::absolute(flags.out).parent_path();
    for (Topology::Agent& agent : system.agents) agent.model = RelativePath(folder, agent.model);
    SEPSET_RETURN_IF_ERROR(WriteText(flags.out, ToYaml(system)));
  }
  return WithContext("the links form a hypertree, but the models do not yet fit together",
                     verified);
}

}  // namespace

Command LinkCommand() {
  auto flags = std::make_shared<LinkFlags>();
  return {.name = "link",
          .summary = "Propose a system file for subnets that share variables by name",
          .examples = {"sepset link pump.bif valve.net --out system.yaml", "sepset link subnets/"},
          .options = {{"MODEL", &flags->models, "The subnets, or their folder", {}, {}, true},
                      {"-o,--out", &flags->out, "Where to write (default: print it)", "FILE"},
                      {"--force", &flags->force, "Replace that file if it exists"}},
          .run = [flags] { return LinkModels(*flags); }};
}

}  // namespace sepset
