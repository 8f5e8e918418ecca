#include "coordinator/batch/interpretations.h"

#include <absl/algorithm/container.h>

#include <cmath>

#include "common/cli/interpretation_format.h"

namespace sepset {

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

Interpretations::Interpretations(const Catalogue& catalogue,
                                 std::span<const v1::TakeAnswersResponse> answers) {
  for (size_t agent = 0; agent < answers.size() && answers[agent].has_coverage(); ++agent) {
    Part& part = parts_.emplace_back();
    for (const auto& variable : catalogue.agents()[agent].variables()) {
      if (variable.shared() && !variable.undecided()) part.decided.push_back(&variable);
    }
    part.coverage = DescribeCoverage(answers[agent].coverage(), absl::UnixEpoch());
    exact_ &= answers[agent].coverage().exact();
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
    answer.parts[agent].remarks = DescribeInterpretation(
        events, answers[agent].interpretation_probabilities(index), coverage);
  }
  return true;
}

}  // namespace sepset
