#include "coordinator/commands/diagnose.h"

#include <algorithm>
#include <limits>

#include "common/base/output_file.h"
#include "common/base/text.h"
#include "coordinator/batch/batch.h"
#include "coordinator/batch/batch_sizing.h"
#include "coordinator/report/report.h"

namespace sepset {
namespace {

// Asks for each variable at its home.
absl::StatusOr<BatchAnswers> AskHomes(const Subject& subject, const Cases& cases,
                                      std::span<const VariableId> variables, bool explain) {
  const Catalogue& catalogue = subject.catalogue;
  Catalogue::Selection selection(subject.fleet.size());
  for (const VariableId id : variables) {
    selection[catalogue.home(id).agent].push_back(catalogue.home(id).variable);
  }
  return Batcher(subject.fleet, subject.tree, catalogue, std::move(selection), explain)
      .Answer(cases);
}

absl::StatusOr<Posteriors> InferAcrossAgents(const Subject& subject, const Cases& cases,
                                             std::span<const VariableId> variables) {
  const Catalogue& catalogue = subject.catalogue;
  SEPSET_ASSIGN_OR_RETURN(const BatchAnswers answers,
                          AskHomes(subject, cases, variables, /*explain=*/false));

  Posteriors posteriors;
  for (int index = 0; index < answers.size(); ++index) {
    std::optional<CaseAnswer> answer = answers.Case(index);
    if (answer && !answer->log_evidence) {
      return InvalidArgument(
          "--report, --rank and --next-test need one answer, and these agents rest on different "
          "data");
    }
    posteriors.log_evidence.push_back(answer ? *answer->log_evidence
                                             : -std::numeric_limits<double>::infinity());
    for (const VariableId id : variables) {
      const size_t states = catalogue.vocabulary().entries()[id].states.size();
      posteriors.marginals.resize(posteriors.marginals.size() + states);
      if (!answer) continue;
      std::span<const double>& rest = answer->parts[catalogue.home(id).agent].marginals;
      std::ranges::copy(rest.first(states), posteriors.marginals.end() - states);
      rest = rest.subspan(states);
    }
  }
  return posteriors;
}

absl::StatusOr<Report::Explanation> ExplainAcrossAgents(const Subject& subject,
                                                        std::span<const VariableId> variables) {
  SEPSET_ASSIGN_OR_RETURN(const BatchAnswers answers,
                          AskHomes(subject, subject.evidence, variables, /*explain=*/true));
  std::optional<CaseAnswer> answer = answers.Case(0);
  if (!answer || !answer->mpe_log_probability) return Internal("the agents gave no explanation");
  Report::Explanation explanation{.log_probability = *answer->mpe_log_probability};
  for (const VariableId id : variables) {
    std::span<const int>& rest = answer->parts[subject.catalogue.home(id).agent].explanation;
    explanation.states.push_back(rest.front());
    rest = rest.subspan(1);
  }
  return explanation;
}

absl::Status WriteReport(const DiagnosisFlags& flags, const Subject& subject,
                         const Rankings& rankings) {
  const Vocabulary& vocabulary = subject.catalogue.vocabulary();
  // "system.yaml" says little without its folder.
  const std::filesystem::path file = std::filesystem::absolute(subject.file).lexically_normal();
  Report report{.title = file.stem() == "system" ? file.parent_path().filename() / file.filename()
                                                 : file.filename(),
                .system = subject.fleet.system(),
                .vocabulary = vocabulary,
                .evidence = subject.evidence,
                .rankings = rankings,
                .top = flags.top};
  SEPSET_ASSIGN_OR_RETURN(report.variables, vocabulary.FindAll(subject.queries));
  SEPSET_ASSIGN_OR_RETURN(report.prior,
                          InferAcrossAgents(subject, Cases{.ends = {0}}, report.variables));
  SEPSET_ASSIGN_OR_RETURN(report.posterior,
                          InferAcrossAgents(subject, subject.evidence, report.variables));
  if (subject.explain) {
    SEPSET_ASSIGN_OR_RETURN(report.explanation, ExplainAcrossAgents(subject, report.variables));
  }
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

absl::StatusOr<Rankings> Diagnose(const DiagnosisFlags& flags, const Subject& subject) {
  const Vocabulary& vocabulary = subject.catalogue.vocabulary();
  const Inference infer = std::bind_front(InferAcrossAgents, subject);
  Rankings rankings{.state = flags.state, .targets = flags.targets};
  if (!flags.state.empty()) {
    SEPSET_ASSIGN_OR_RETURN(const auto variables, vocabulary.FindAll(flags.among));
    SEPSET_ASSIGN_OR_RETURN(const Posteriors posteriors, infer(subject.evidence, variables));
    SEPSET_ASSIGN_OR_RETURN(rankings.faults,
                            RankByState(vocabulary, variables, posteriors.marginals, flags.state));
  }
  if (!flags.targets.empty()) {
    const BatchSizing sizing =
        ChooseBatchSizing(subject.catalogue.agents(), subject.fleet.in_process(), kMaxTargetStates);
    const TestQuestion question{subject.evidence, flags.targets, flags.among, sizing.batch_cases};
    SEPSET_ASSIGN_OR_RETURN(rankings.tests, RankByInformation(vocabulary, question, infer));
  }
  if (!flags.report.empty()) SEPSET_RETURN_IF_ERROR(WriteReport(flags, subject, rankings));
  return rankings;
}

}  // namespace sepset
