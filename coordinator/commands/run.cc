#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "common/base/text.h"
#include "common/base/threads.h"
#include "common/model/absorb.h"
#include "coordinator/cluster/daemon_fleet.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/diagnose.h"
#include "coordinator/commands/evidence_flags.h"
#include "coordinator/commands/evidence_trouble.h"
#include "coordinator/commands/note.h"
#include "coordinator/commands/results_format.h"
#include "coordinator/commands/system_flags.h"
#include "coordinator/fleet/communicate.h"
#include "library/system_impl.h"

namespace sepset {
namespace {

struct RunFlags : CompileFlags {
  ResultsFormat::Kind output() const {
    using enum ResultsFormat::Kind;
    return csv ? kCsv : json ? kJson : kText;
  }

  EvidenceFlags evidence;
  std::vector<std::string> queries;
  bool mpe = false;
  bool json = false;
  bool csv = false;
  DiagnosisFlags diagnosis;
};

Fleet::Options FleetFor(const RunFlags& flags, const Topology& system) {
  Fleet::Options options = flags.FleetOptions();
  // Absorbing makes the model wrong for any other evidence, which a diagnosis also asks about.
  if (system.sensing || flags.diagnosis.wanted()) return options;
  options.adapt_lone_model = [&flags](std::string_view agent, Model& model) {
    AbsorbFindings(flags.evidence.FixedFindings(model, agent), model);
  };
  return options;
}

void Warn(const std::string& warning, Progress& progress) {
  if (warning.empty()) return;
  progress.Clear();
  PrintNote(warning);
}

absl::Status AnswerOne(const RunFlags& flags, const System& system, Query query,
                       const ResultsFormat& format, Progress& progress) {
  const Vocabulary& vocabulary = system.impl().catalogue().vocabulary();
  std::string warning;
  SEPSET_ASSIGN_OR_RETURN(const Cases evidence, flags.evidence.SingleCase(vocabulary, warning));
  Warn(warning, progress);
  query.evidence = NamedEvidence(vocabulary, evidence);
  SEPSET_ASSIGN_OR_RETURN(const Results results, system.Ask(query));
  SEPSET_ASSIGN_OR_RETURN(const Rankings rankings,
                          Diagnose(flags.diagnosis, {flags.file, system, query, evidence}));
  const Remarks remarks = FormatRankings(rankings, flags.diagnosis.top);
  progress.Clear();
  if (!rankings.empty() && flags.csv) {
    Print(RankingsCsv(rankings));
  } else if (!rankings.empty() && !flags.json && !flags.mpe && flags.queries.empty()) {
    Print(remarks.text);
  } else {
    Print(format.OneCase(results, remarks));
  }
  return absl::OkStatus();
}

// If the output is a pipe, it then takes a whole batch without waiting for its reader.
void WidenOutputPipe() {
#ifdef F_SETPIPE_SZ
  fcntl(fileno(stdout), F_SETPIPE_SZ, 1 << 20);
#endif
}

absl::Status AnswerMany(const RunFlags& flags, const System& system, Query query,
                        const ResultsFormat& format, Progress& progress) {
  const Vocabulary& vocabulary = system.impl().catalogue().vocabulary();
  SEPSET_ASSIGN_OR_RETURN(const Cases given, flags.evidence.Given(vocabulary));
  query.evidence = NamedEvidence(vocabulary, given);
  WidenOutputPipe();
  std::atomic<int64_t> impossible = 0;
  int64_t total = 0;
  // Held back until the file is known to be readable.
  std::string header = format.Header();

  const auto append = [&](const Results& cases, int64_t cases_before, std::string& text) {
    impossible +=
        std::ranges::count_if(cases.log_evidence(), [](double p) { return std::isinf(p); });
    format.AppendCases(cases, cases_before, text);
  };
  const auto write = [&](std::string_view text, int64_t done) {
    progress.Clear();
    if (!header.empty()) Print(std::exchange(header, {}));
    Print(text);
    total = done;
    progress.Set(fmt::format("{} answered", Counted(done, "case")));
    // RunCommandLine reports a failed write, so this only has to stop the stream.
    return std::ferror(stdout) == 0 ? absl::OkStatus() : absl::CancelledError();
  };
  SEPSET_ASSIGN_OR_RETURN(const std::string warning,
                          system.Stream(flags.evidence.cases, query, {append, write}));
  Print(header);
  Warn(warning, progress);
  if (impossible == 0) return absl::OkStatus();
  return InvalidArgument("the evidence is impossible in {} of {}", impossible.load(),
                         Counted(total, "case"));
}

// The vendors hold the evidence and the answers, so there is nothing to print but success.
absl::Status RunVendors(const RunFlags& flags, const Fleet& fleet, const RootedTree& tree,
                        Progress& progress) {
  SEPSET_ASSIGN_OR_RETURN(const EvidenceTrouble trouble, CommunicateLive(fleet, tree, flags.mpe));
  progress.Clear();
  SEPSET_RETURN_IF_ERROR(ReportTrouble(trouble));
  Print(flags.json ? "{\"agents\": {}}\n"
                   : "The agents have communicated. Each vendor's `sepset-agent query` has its "
                     "answers.\n");
  return absl::OkStatus();
}

absl::Status CheckOwnership(const RunFlags& flags, const Topology& system) {
  if (system.local() || (flags.evidence.empty() && flags.queries.empty() && !flags.csv &&
                         !flags.diagnosis.wanted())) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "the agents of {} belong to their vendors, who alone enter evidence and see answers, with "
      "`sepset-agent observe` and `sepset-agent query`",
      flags.file);
}

absl::Status Run(const RunFlags& flags) {
  if (flags.json && flags.csv) return InvalidArgument("give --json or --csv, not both");
  SEPSET_RETURN_IF_ERROR(flags.diagnosis.Check());
  SEPSET_ASSIGN_OR_RETURN(Topology topology, ReadSystem(flags.file));
  SEPSET_RETURN_IF_ERROR(CheckOwnership(flags, topology));
  SEPSET_ASSIGN_OR_RETURN(RootedTree tree, RootHypertree(topology, flags.root));
  std::optional<ThreadLimit> limit(flags.threads);
  Progress progress;
  progress.Set("starting the agents");
  const Fleet::Options start = FleetFor(flags, topology);
  SEPSET_ASSIGN_OR_RETURN(const std::shared_ptr<const Fleet> fleet,
                          StartFleet(std::move(topology), start));

  CompileOptions options = flags.Compilation(CompileOptions::Goal::kEngines, progress);
  if (fleet->owner() != nullptr) options.expected_cases = flags.evidence.ExpectedCases();
  SEPSET_RETURN_IF_ERROR(CompileForInference(*fleet, tree, options));
  progress.Set("communicating");
  if (fleet->owner() == nullptr) return RunVendors(flags, *fleet, tree, progress);

  SEPSET_ASSIGN_OR_RETURN(const System system, AttachSystem(fleet, std::move(tree), flags.threads));
  const Query query{.variables = flags.queries,
                    .mpe = flags.mpe,
                    .layout = ResultsFormat::LayoutFor(flags.output())};
  SEPSET_ASSIGN_OR_RETURN(const auto variables, system.Select(query));
  const ResultsFormat format(flags.output(), system, variables, flags.mpe);
  if (flags.evidence.cases.empty() || flags.diagnosis.wanted()) {
    return AnswerOne(flags, system, query, format, progress);
  }
  limit.emplace(system.impl().SizingFor(options.expected_cases).ways);
  return AnswerMany(flags, system, query, format, progress);
}

}  // namespace

Command RunCommand() {
  auto flags = std::make_shared<RunFlags>();
  return {
      .name = "run",
      .summary = "Start the agents, compile, enter evidence, communicate and print the answers",
      .examples = {"sepset run system.yaml --observe flow=no --query seal",
                   "sepset run pump.bif --likelihood noise=low:1,high:4 --mpe",
                   "sepset run system.yaml --cases cases.csv --json > answers.jsonl",
                   "sepset run system.yaml --observe flow=no --rank broken --report pump.html"},
      .options = flags->StartOptions(flags->MethodOptions(flags->diagnosis.Options(
          {{"--observe", &flags->evidence.observations, "A variable seen in a state", "VAR=STATE"},
           {"--likelihood", &flags->evidence.likelihoods,
            "A weight for each state, or STATE:W for each", "VAR=W1,W2,..."},
           {"--cases", &flags->evidence.cases,
            "Independent cases: CSV, UAI .evid, or - for standard input", "CASES"},
           {"--query", &flags->queries, "A variable to report (default: all)", "VAR"},
           {"--mpe", &flags->mpe, "Also give the most probable explanation"},
           {"--json", &flags->json, "Print a line of JSON for each case"},
           {"--csv", &flags->csv, "Print a row of CSV for each case, for a spreadsheet"}}))),
      .run = [flags] { return Run(*flags); }};
}

}  // namespace sepset
