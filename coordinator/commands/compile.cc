#include <limits>

#include "common/base/text.h"
#include "common/base/threads.h"
#include "common/cli/json.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/evidence_trouble.h"
#include "coordinator/commands/system_flags.h"
#include "coordinator/fleet/communicate.h"
#include "library/batch_sizing.h"

namespace sepset {
namespace {

struct CompileCommandFlags : CompileFlags {
  double expected_cases = 0;
  bool json = false;
};

// The best size of a batch depends on the agents' private tables, so it is given only when this
// command has access as their owner.
absl::StatusOr<std::string> CompiledJsonLine(const Fleet& fleet, const Compiled& compiled) {
  Json json = {{"rounds", compiled.rounds}};
  if (fleet.owner() != nullptr && !compiled.bare_graphs) {
    SEPSET_ASSIGN_OR_RETURN(const auto agents, DescribeAgents(fleet));
    const BatchSizing sizing =
        ChooseBatchSizing(CaseCost(agents), fleet.in_process(), ThreadLimit::Resolve(0),
                          std::numeric_limits<double>::infinity());
    json["batch_cases"] = sizing.batch_cases;
  }
  return JsonLine(json);
}

absl::Status Compile(const CompileCommandFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const std::unique_ptr<Fleet> fleet,
                          flags.Attach(/*must_be_current=*/true));
  SEPSET_ASSIGN_OR_RETURN(const RootedTree tree, RootHypertree(fleet->system(), flags.root));
  Progress progress;
  CompileOptions options = flags.Compilation(CompileOptions::Goal::kEngines, progress);
  options.expected_cases = flags.expected_cases;
  SEPSET_ASSIGN_OR_RETURN(const Compiled compiled, CompileSystem(*fleet, tree, options));
  EvidenceTrouble trouble;
  // Communicate once, since an agent has no correct priors until it has its neighbours' beliefs.
  if (!compiled.bare_graphs) {
    progress.Set("communicating");
    SEPSET_ASSIGN_OR_RETURN(trouble, CommunicateLive(*fleet, tree, /*explain=*/false));
  }
  progress.Clear();
  // Trouble with the evidence does not undo the compilation, so it is only a warning.
  if (const absl::Status status = ReportTrouble(trouble); !status.ok()) {
    fmt::print(stderr, "Compiled, but {}.\n", MessageOf(status));
  }
  if (flags.json) {
    SEPSET_ASSIGN_OR_RETURN(const std::string json, CompiledJsonLine(*fleet, compiled));
    Print(json);
    return absl::OkStatus();
  }
  Print(fmt::format("Compiled {} {}.\n", Counted(fleet->size(), "agent"),
                    fleet->system().sensing ? "for sensor interpretation"
                                            : fmt::format("in {} of triangulation",
                                                          Counted(compiled.rounds, "round"))));
  return absl::OkStatus();
}

}  // namespace

Command CompileCommand() {
  auto flags = std::make_shared<CompileCommandFlags>();
  return {
      .name = "compile",
      .summary = "Have running agents verify, triangulate and exchange their first beliefs",
      .examples = {"sepset compile system.yaml",
                   "sepset compile system.yaml --method published --root pump"},
      .options = flags->Options(flags->MethodOptions(
          {{"--expected-cases", &flags->expected_cases,
            "Compile sooner, for about this many cases (default: very many)", "N"},
           {"--json", &flags->json, "Print the rounds, and the best size of a batch, as JSON"}})),
      .run = [flags] { return Compile(*flags); }};
}

}  // namespace sepset
