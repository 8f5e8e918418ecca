#include "coordinator/commands/evidence_flags.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/base/text.h"
#include "common/model/case_reader.h"

namespace sepset {

double EvidenceFlags::ExpectedCases() const { return cases.empty() ? 1 : EstimateCaseCount(cases); }

absl::StatusOr<Cases> EvidenceFlags::Given(const Vocabulary& vocabulary) const {
  Cases given;
  std::map<VariableId, int> states;
  for (const std::string& text : observations) {
    SEPSET_ASSIGN_OR_RETURN(const Finding finding, vocabulary.ParseFinding(text));
    if (states.try_emplace(finding.variable, finding.state).first->second != finding.state) {
      return InvalidArgument("the evidence is impossible: {} is observed in two states",
                             Quoted(vocabulary.Label(finding.variable)));
    }
    given.findings.push_back(finding);
  }
  for (const std::string& text : likelihoods) {
    SEPSET_ASSIGN_OR_RETURN(given.likelihoods.emplace_back(), vocabulary.ParseLikelihood(text));
  }
  given.EndCase();
  return given;
}

absl::StatusOr<Cases> EvidenceFlags::SingleCase(const Vocabulary& vocabulary,
                                                std::string& warning) const {
  SEPSET_ASSIGN_OR_RETURN(Cases given, Given(vocabulary));
  if (cases.empty()) return given;
  SEPSET_ASSIGN_OR_RETURN(const auto reader, CaseReader::Open(cases, vocabulary));
  SEPSET_ASSIGN_OR_RETURN(Cases first, reader->Read(1));
  SEPSET_ASSIGN_OR_RETURN(const Cases second, reader->Read(1));
  warning = reader->Warning();
  if (first.size() == 1 && second.size() == 0) {
    given.findings.insert(given.findings.begin(), first.findings.begin(), first.findings.end());
    given.ends = {static_cast<uint32_t>(given.findings.size())};
    return given;
  }
  return InvalidArgument("--report, --rank and --next-test take one case, and {} holds {}", cases,
                         first.size() == 0 ? "none" : "more");
}

std::vector<Finding> EvidenceFlags::FixedFindings(const Model& model,
                                                  std::string_view agent) const {
  // A short file may hold just one case, with a title above it and empty rows below. A pipe is
  // estimated to hold many, so it is not read here.
  constexpr double kLinesOfOneCase = 30;
  const bool may_be_one = !cases.empty() && ExpectedCases() <= kLinesOfOneCase;
  if (observations.empty() && !may_be_one) return {};
  const Vocabulary vocabulary(model, agent);
  if (may_be_one) {
    std::string unused;
    if (absl::StatusOr<Cases> only = SingleCase(vocabulary, unused); only.ok())
      return only->findings;
  }
  return Given(vocabulary).value_or(Cases()).findings;
}

Evidence NamedEvidence(const Vocabulary& vocabulary, const Cases& one_case) {
  Evidence evidence;
  for (const auto [variable, state] : one_case.findings) {
    evidence.push_back({vocabulary.Label(variable), vocabulary.entries()[variable].states[state]});
  }
  for (const auto& [variable, weights] : one_case.likelihoods) {
    evidence.push_back({.variable = vocabulary.Label(variable), .likelihood = weights});
  }
  return evidence;
}

}  // namespace sepset
