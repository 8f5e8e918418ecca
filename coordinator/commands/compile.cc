#include <limits>

#include "common/base/text.h"
#include "common/base/threads.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/evidence_trouble.h"
#include "coordinator/commands/system_flags.h"
#include "coordinator/fleet/communicate.h"
#include "library/batch_sizing.h"

namespace sepset {
namespace {

struct StandingFlags : CompileFlags {
  double expected_cases = 0;
  bool json = false;
};

// Only the agents' owner can know how many cases suit them.
absl::StatusOr<std::string> CompiledJson(const Fleet& fleet, const Compiled& compiled) {
  std::string json = fmt::format(R"({{"rounds": {})", compiled.rounds);
  if (fleet.owner() != nullptr && !compiled.bare_graphs) {
    SEPSET_ASSIGN_OR_RETURN(const auto agents, DescribeAgents(fleet));
    const BatchSizing sizing =
        ChooseBatchSizing(CaseCost(agents), fleet.in_process(), ThreadLimit::Resolve(0),
                          std::numeric_limits<double>::infinity());
    json += fmt::format(R"(, "batch_cases": {})", sizing.batch_cases);
  }
  return json + "}\n";
}

absl::Status Compile(const StandingFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const std::unique_ptr<Fleet> fleet,
                          flags.Attach(/*must_be_current=*/true));
  SEPSET_ASSIGN_OR_RETURN(const RootedTree tree, RootHypertree(fleet->system(), flags.root));
  Progress progress;
  CompileOptions options = flags.Compilation(CompileOptions::Goal::kEngines, progress);
  options.expected_cases = flags.expected_cases;
  SEPSET_ASSIGN_OR_RETURN(const Compiled compiled, CompileSystem(*fleet, tree, options));
  EvidenceTrouble trouble;
  // Until an agent has heard from its neighbours, it lacks even their priors.
  if (!compiled.bare_graphs) {
    progress.Set("communicating");
    SEPSET_ASSIGN_OR_RETURN(trouble, CommunicateLive(*fleet, tree, /*explain=*/false));
  }
  progress.Clear();
  // The compilation stands, whatever the evidence.
  if (const absl::Status status = ReportTrouble(trouble); !status.ok()) {
    fmt::print(stderr, "Compiled, but {}.\n", MessageOf(status));
  }
  if (flags.json) {
    SEPSET_ASSIGN_OR_RETURN(const std::string json, CompiledJson(*fleet, compiled));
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
  auto flags = std::make_shared<StandingFlags>();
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
