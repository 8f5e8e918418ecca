#include <fcntl.h>

#include <atomic>

#include "common/base/text.h"
#include "common/base/threads.h"
#include "common/cli/csv_format.h"
#include "common/cli/json.h"
#include "common/model/absorb.h"
#include "common/model/case_reader.h"
#include "coordinator/batch/batch.h"
#include "coordinator/batch/batch_sizing.h"
#include "coordinator/batch/case_stream.h"
#include "coordinator/cluster/daemon_fleet.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/diagnose.h"
#include "coordinator/commands/evidence_flags.h"
#include "coordinator/commands/evidence_trouble.h"
#include "coordinator/commands/note.h"
#include "coordinator/commands/system_flags.h"
#include "coordinator/fleet/communicate.h"

namespace sepset {
namespace {

constexpr char kImpossible[] = "the evidence is impossible: it has probability zero";

struct RunFlags : CompileFlags {
  EvidenceFlags evidence;
  std::vector<std::string> queries;
  bool mpe = false;
  bool json = false;
  bool csv = false;
  DiagnosisFlags diagnosis;
};

Fleet::Options FleetFor(const RunFlags& flags, const Topology& system) {
  Fleet::Options options = flags.FleetOptions();
  // A diagnosis also asks about other evidence.
  if (system.sensing || flags.diagnosis.wanted()) return options;
  options.adapt_lone_model = [&flags](std::string_view agent, Model& model) {
    AbsorbFindings(flags.evidence.FixedFindings(model, agent), model);
  };
  return options;
}

// A compiled system that this process owns, and what the user wants of it.
struct Job {
  const RunFlags& flags;
  const Catalogue& catalogue;
  const AnswerFormat& format;
  const std::optional<CsvFormat>& csv;
  Batcher& batcher;
  Progress& progress;

  void Append(const CaseAnswer& answer, std::string& out) const {
    if (flags.json) return format.AppendJson(answer, out);
    out += format.Text(answer);
  }

  void Warn(const std::string& warning) const {
    if (warning.empty()) return;
    progress.Clear();
    PrintNote(warning);
  }

  // One of many, which has no answer if it is impossible.
  void AppendCase(int64_t number, const std::optional<CaseAnswer>& answer, std::string& out) const {
    if (csv) return csv->AppendRow(number, answer, out);
    if (!flags.json) out += fmt::format("{}== Case {}\n", number > 1 ? "\n" : "", number);
    if (answer) return Append(*answer, out);
    out += flags.json ? fmt::format("{{\"error\": {}}}\n", JsonString(kImpossible))
                      : fmt::format("{}\n", kImpossible);
  }
};

absl::Status AnswerOne(const Job& job, const Fleet& fleet, const RootedTree& tree) {
  const RunFlags& flags = job.flags;
  std::string warning;
  SEPSET_ASSIGN_OR_RETURN(const Cases evidence,
                          flags.evidence.SingleCase(job.catalogue.vocabulary(), warning));
  job.Warn(warning);
  SEPSET_ASSIGN_OR_RETURN(const BatchAnswers answers, job.batcher.Answer(evidence));
  std::optional<CaseAnswer> answer = answers.Case(0);
  if (!answer) return InvalidArgument(kImpossible);
  const Subject subject{flags.file, fleet, tree, job.catalogue, evidence, flags.queries, flags.mpe};
  SEPSET_ASSIGN_OR_RETURN(const Rankings rankings, Diagnose(flags.diagnosis, subject));
  answer->remarks = FormatRankings(rankings, flags.diagnosis.top);
  std::string text;
  if (job.csv) {
    text = rankings.empty() ? job.csv->header() : RankingsCsv(rankings);
    if (rankings.empty()) job.csv->AppendRow(1, answer, text);
  } else if (rankings.empty() || flags.json || flags.mpe || !flags.queries.empty()) {
    job.Append(*answer, text);
  } else {
    text = answer->remarks.text;
  }
  job.progress.Clear();
  Print(text);
  return absl::OkStatus();
}

// If the output is a pipe, it then takes a whole batch without waiting for its reader.
void WidenOutputPipe() {
#ifdef F_SETPIPE_SZ
  fcntl(fileno(stdout), F_SETPIPE_SZ, 1 << 20);
#endif
}

absl::Status AnswerMany(const Job& job, const BatchSizing& sizing) {
  const Vocabulary& vocabulary = job.catalogue.vocabulary();
  SEPSET_ASSIGN_OR_RETURN(const Cases given, job.flags.evidence.Given(vocabulary));
  SEPSET_ASSIGN_OR_RETURN(const std::unique_ptr<CaseReader> reader,
                          CaseReader::Open(job.flags.evidence.cases, vocabulary));
  WidenOutputPipe();
  std::atomic<int64_t> impossible = 0;
  int64_t total = 0;
  if (job.csv) Print(job.csv->header());

  const auto answer = [&](Cases cases) -> absl::StatusOr<CaseStream::Format> {
    SEPSET_ASSIGN_OR_RETURN(BatchAnswers answers,
                            job.batcher.Answer(WithGiven(std::move(cases), given)));
    return [&, kept = std::make_shared<const BatchAnswers>(std::move(answers))](
               int index, int64_t number, std::string& text) {
      const std::optional<CaseAnswer> one = kept->Case(index);
      if (!one) ++impossible;
      job.AppendCase(number, one, text);
    };
  };
  const auto write = [&](std::string_view text, int64_t done) {
    job.progress.Clear();
    Print(text);
    total = done;
    job.progress.Set(fmt::format("{} answered", Counted(done, "case")));
    // RunCommandLine says why.
    return std::ferror(stdout) == 0 ? absl::OkStatus() : absl::CancelledError();
  };
  SEPSET_RETURN_IF_ERROR(RunCaseStream(
      {[&] { return reader->Read(sizing.batch_cases); }, answer, write, sizing.page_cases},
      sizing.ways));
  job.Warn(reader->Warning());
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
  SEPSET_ASSIGN_OR_RETURN(Topology system, ReadSystem(flags.file));
  SEPSET_RETURN_IF_ERROR(CheckOwnership(flags, system));
  SEPSET_ASSIGN_OR_RETURN(const RootedTree tree, RootHypertree(system, flags.root));
  std::optional<ThreadLimit> limit(flags.threads);
  Progress progress;
  progress.Set("starting the agents");
  const Fleet::Options start = FleetFor(flags, system);
  SEPSET_ASSIGN_OR_RETURN(const auto fleet, StartFleet(std::move(system), start));

  CompileOptions options = flags.Compilation(CompileOptions::Goal::kEngines, progress);
  if (fleet->owner() != nullptr) options.expected_cases = flags.evidence.ExpectedCases();
  SEPSET_ASSIGN_OR_RETURN(const Compiled compiled, CompileSystem(*fleet, tree, options));
  if (compiled.bare_graphs) {
    return InvalidArgument("a bare graph has no probabilities; use `sepset triangulate {}`",
                           flags.file);
  }
  progress.Set("communicating");
  if (fleet->owner() == nullptr) return RunVendors(flags, *fleet, tree, progress);

  SEPSET_ASSIGN_OR_RETURN(auto agents, DescribeAgents(*fleet));
  const Catalogue catalogue(std::move(agents));
  SEPSET_ASSIGN_OR_RETURN(Catalogue::Selection queried, catalogue.Select(flags.queries));
  std::optional<CsvFormat> csv;
  if (flags.csv) {
    csv = fleet->system().sensing ? SensingCsv(catalogue, queried, flags.mpe)
                                  : CsvFormat(catalogue.ReportOnce(queried), flags.mpe);
  }
  const AnswerFormat format(catalogue.Report(queried));
  Batcher batcher(*fleet, tree, catalogue, queried, flags.mpe);
  const Job job{flags, catalogue, format, csv, batcher, progress};
  if (flags.evidence.cases.empty() || flags.diagnosis.wanted()) return AnswerOne(job, *fleet, tree);

  const BatchSizing sizing =
      ChooseBatchSizing(catalogue.agents(), fleet->in_process(), options.expected_cases);
  limit.emplace(sizing.ways);
  return AnswerMany(job, sizing);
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
