#include "coordinator/batch/interpretations.h"

#include <absl/algorithm/container.h>

#include <algorithm>
#include <cmath>

#include "common/cli/interpretation_format.h"

namespace sepset {
namespace {

std::vector<const v1::DescribeResponse::Variable*> DecidedBy(const v1::DescribeResponse& agent) {
  std::vector<const v1::DescribeResponse::Variable*> events;
  for (const auto& variable : agent.variables()) {
    if (variable.shared() && !variable.undecided()) events.push_back(&variable);
  }
  return events;
}

// `names` are all the agents', in order. Hypothetical data has no age.
std::shared_ptr<const Remarks> CoverageRemarks(std::span<const std::string> names,
                                               const v1::TakeAnswersResponse& answers) {
  v1::Coverage coverage;
  coverage.set_exact(answers.exact());
  for (size_t place = 0; place < names.size(); ++place) {
    const bool used = absl::c_binary_search(answers.rests_on(), place);
    *(used ? coverage.add_sources()->mutable_agent() : coverage.add_missing()) = names[place];
  }
  return std::make_shared<const Remarks>(DescribeCoverage(coverage));
}

}  // namespace

void DealToEveryCopy(const Catalogue& catalogue, const Finding& finding,
                     std::vector<v1::LoadCasesRequest>& requests) {
  const std::string& state =
      catalogue.vocabulary().entries()[finding.variable].states[finding.state];
  for (const Catalogue::Copy& copy : catalogue.copies(finding.variable)) {
    const auto& states = catalogue.agents()[copy.agent].variables(copy.variable).states();
    // Agents that no links join have never compared their states.
    const auto found = absl::c_find(states, state);
    if (found == states.end()) continue;
    requests[copy.agent].add_variables(copy.variable);
    requests[copy.agent].add_states(found - states.begin());
  }
}

CsvFormat SensingCsv(const Catalogue& catalogue, const Catalogue::Selection& selection,
                     bool explained) {
  std::vector<Reported> agents = catalogue.Report(selection);
  std::vector<std::string> remarks;
  for (size_t agent = 0; agent < agents.size(); ++agent) {
    const std::string& name = agents[agent].agent;
    for (Reported::Variable& variable : agents[agent].variables)
      variable.name.insert(0, name + '/');
    for (const auto* event : DecidedBy(catalogue.agents()[agent])) {
      remarks.push_back(fmt::format("MAP({}/{})", name, event->name()));
    }
    remarks.push_back(fmt::format("interpretation_probability({})", name));
    remarks.push_back(fmt::format("missing({})", name));
  }
  return {agents, explained, remarks};
}

Interpretations::Interpretations(const Catalogue& catalogue,
                                 std::span<const v1::TakeAnswersResponse> answers) {
  if (answers.front().rests_on().empty()) return;
  std::vector<std::string> names;
  for (const v1::DescribeResponse& agent : catalogue.agents()) names.push_back(agent.agent());
  std::ranges::sort(names);
  // All exact answers have the same coverage, whose text grows with the system.
  std::shared_ptr<const Remarks> whole;
  for (size_t agent = 0; agent < answers.size(); ++agent) {
    const bool exact = answers[agent].exact();
    if (exact && whole == nullptr) whole = CoverageRemarks(names, answers[agent]);
    parts_.push_back({DecidedBy(catalogue.agents()[agent]),
                      exact ? whole : CoverageRemarks(names, answers[agent])});
    exact_ &= exact;
  }
}

bool Interpretations::Complete(std::span<const v1::TakeAnswersResponse> answers, int index,
                               CaseAnswer& answer) const {
  if (!exact_) answer.log_evidence = answer.mpe_log_probability = std::nullopt;
  std::vector<std::pair<std::string_view, std::string_view>> events;
  for (size_t agent = 0; agent < parts_.size(); ++agent) {
    if (std::isinf(answers[agent].log_evidence(index))) return false;
    const auto& [decided, coverage] = parts_[agent];
    events.clear();
    for (size_t i = 0; i < decided.size(); ++i) {
      const int state = answers[agent].interpretations(index * decided.size() + i);
      events.emplace_back(decided[i]->name(), decided[i]->states(state));
    }
    answer.parts[agent].remarks =
        DescribeInterpretation(events, answers[agent].interpretation_probabilities(index));
    answer.parts[agent].coverage = coverage.get();
  }
  return true;
}

}  // namespace sepset
