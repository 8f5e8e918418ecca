#include "coordinator/commands/diagnose.h"

#include "common/base/output_file.h"
#include "common/base/text.h"
#include "coordinator/report/report.h"
#include "library/system_impl.h"

namespace sepset {
namespace {

// Has each variable answered by its home alone, even an event that several agents decide.
absl::StatusOr<Results> AskHomes(const System& system, std::span<const VariableId> variables,
                                 const Evidence& evidence, bool mpe) {
  Query query{.evidence = evidence, .mpe = mpe};
  for (const VariableId id : variables) {
    query.variables.push_back(system.impl().catalogue().home(id).label);
  }
  SEPSET_ASSIGN_OR_RETURN(Results results, system.Ask(query));
  SEPSET_RETURN_IF_ERROR(CheckOneAnswer(results));
  return results;
}

absl::Status WriteReport(const DiagnosisFlags& flags, const DiagnosedCase& subject,
                         const Rankings& rankings) {
  const auto& [path, system, query, evidence] = subject;
  const Vocabulary& vocabulary = system.impl().catalogue().vocabulary();
  SEPSET_ASSIGN_OR_RETURN(const auto variables, vocabulary.FindAll(query.variables));
  SEPSET_ASSIGN_OR_RETURN(const Results prior, AskHomes(system, variables, {}, /*mpe=*/false));
  SEPSET_ASSIGN_OR_RETURN(const Results posterior,
                          AskHomes(system, variables, query.evidence, query.mpe));
  // "system.yaml" says little without its folder.
  const std::filesystem::path file = std::filesystem::absolute(path).lexically_normal();
  const Report report{.title = file.stem() == "system"
                                   ? file.parent_path().filename() / file.filename()
                                   : file.filename(),
                      .system = system.topology(),
                      .vocabulary = vocabulary,
                      .evidence = evidence,
                      .variables = variables,
                      .prior = prior,
                      .posterior = posterior,
                      .rankings = rankings,
                      .top = flags.top};
  SEPSET_ASSIGN_OR_RETURN(const std::string page, ToHtml(report));
  return WriteText(flags.report, page);
}

}  // namespace

std::vector<Option> DiagnosisFlags::Options(std::vector<Option> own) {
  own.push_back({"--report", &report, "Also write the answer as one HTML page", "FILE.html"});
  own.push_back({"--rank", &state, "Rank variables by the probability of this state", "STATE"});
  own.push_back({"--next-test", &targets,
                 "Rank unobserved variables by what they would tell about these", "TARGET"});
  return RankingOptions(std::move(own));
}

absl::Status DiagnosisFlags::Check() const {
  if (!among.empty() && state.empty() && targets.empty()) {
    return InvalidArgument("--among goes with --rank or --next-test");
  }
  // So that a slip cannot replace a model.
  const std::string extension = Fold(std::filesystem::path(report).extension().string());
  if (report.empty() || extension == ".html" || extension == ".htm") return absl::OkStatus();
  return InvalidArgument("the name of a report must end in .html, and {} does not", report);
}

absl::StatusOr<Rankings> Diagnose(const DiagnosisFlags& flags, const DiagnosedCase& subject) {
  const System& system = subject.system;
  const Evidence& evidence = subject.query.evidence;
  Rankings rankings{.state = flags.state, .targets = flags.targets};
  if (!flags.state.empty()) {
    const Vocabulary& vocabulary = system.impl().catalogue().vocabulary();
    SEPSET_ASSIGN_OR_RETURN(const auto variables, vocabulary.FindAll(flags.among));
    SEPSET_ASSIGN_OR_RETURN(const Results results,
                            AskHomes(system, variables, evidence, /*mpe=*/false));
    SEPSET_ASSIGN_OR_RETURN(rankings.faults,
                            RankByState(vocabulary, variables, results.marginals(), flags.state));
  }
  if (!flags.targets.empty()) {
    SEPSET_ASSIGN_OR_RETURN(rankings.tests,
                            system.RankTests(flags.targets, {flags.among, evidence}));
  }
  if (!flags.report.empty()) SEPSET_RETURN_IF_ERROR(WriteReport(flags, subject, rankings));
  return rankings;
}

}  // namespace sepset
