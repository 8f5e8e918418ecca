#include "coordinator/commands/results_format.h"

#include <absl/algorithm/container.h>

#include <cmath>
#include <utility>

#include "common/cli/interpretation_format.h"
#include "common/cli/json.h"
#include "library/system_impl.h"

namespace sepset {
namespace {

// The agents may differ on an event, so each has columns of its own.
CsvFormat SensingCsv(const Catalogue& catalogue, std::vector<Reported> agents, bool mpe) {
  std::vector<std::string> remarks;
  for (int agent = 0; agent < agents.size(); ++agent) {
    const std::string& name = agents[agent].agent;
    for (Reported::Variable& each : agents[agent].variables) each.name.insert(0, name + '/');
    for (const Catalogue::Copy& copy : catalogue.at_agent(agent)) {
      if (copy.event && !copy.undecided)
        remarks.push_back(fmt::format("MAP({}/{})", name, copy.name));
    }
    remarks.push_back(fmt::format("interpretation_probability({})", name));
    remarks.push_back(fmt::format("missing({})", name));
  }
  return {agents, mpe, remarks};
}

std::optional<double> IfKnown(double number) {
  return std::isnan(number) ? std::nullopt : std::optional(number);
}

}  // namespace

Query::Layout ResultsFormat::LayoutFor(Kind kind) {
  return kind == Kind::kCsv ? Query::Layout::kByAgent : Query::Layout::kEveryCopy;
}

ResultsFormat::ResultsFormat(Kind kind, const System& system,
                             std::span<const VariableInfo* const> variables, bool mpe)
    : kind_(kind), agents_by_name_(system.impl().agents_by_name()) {
  const Topology& topology = system.topology();
  // A row of CSV does not name the agents, so its names must tell the variables apart.
  const bool labelled = kind == Kind::kCsv && !topology.sensing;
  std::vector<Reported> agents;
  for (const Topology::Agent& agent : topology.agents) {
    Reported& reported = agents.emplace_back(Reported{agent.name});
    Share& share = shares_.emplace_back();
    for (; !variables.empty() && variables[0]->agent == agent.name;
         variables = variables.subspan(1)) {
      const VariableInfo& variable = *variables[0];
      reported.variables.push_back({labelled ? variable.label : variable.name, variable.states});
      ++share.variables;
      share.states += variable.states.size();
    }
  }
  if (kind != Kind::kCsv) {
    answer_.emplace(std::move(agents));
  } else if (topology.sensing) {
    csv_ = SensingCsv(system.impl().catalogue(), std::move(agents), mpe);
  } else {
    csv_.emplace(agents, mpe);
  }
}

ResultsFormat::Coverage ResultsFormat::CoverageOf(const Results& results) const {
  const auto describe = [&](const Interpretation& interpretation) {
    v1::Coverage coverage;
    coverage.set_exact(interpretation.exact);
    for (const std::string& agent : agents_by_name_) {
      const bool missing = absl::c_binary_search(interpretation.missing, agent);
      *(missing ? coverage.add_missing() : coverage.add_sources()->mutable_agent()) = agent;
    }
    return std::make_shared<const Remarks>(DescribeCoverage(coverage));
  };
  Coverage coverage;
  std::shared_ptr<const Remarks> of_exact;  // The same for all, and it grows with the system.
  for (const Interpretation& each : results.interpretations()) {
    if (each.exact && of_exact == nullptr) of_exact = describe(each);
    coverage.push_back(each.exact ? of_exact : describe(each));
  }
  return coverage;
}

std::optional<CaseAnswer> ResultsFormat::AnswerTo(const Results& results, size_t index,
                                                  const Coverage& coverage) const {
  if (std::isinf(results.log_evidence()[index])) return std::nullopt;
  CaseAnswer answer{.log_evidence = IfKnown(results.log_evidence()[index])};
  const bool explained = !results.mpe_log_probability().empty();
  if (explained) answer.mpe_log_probability = IfKnown(results.mpe_log_probability()[index]);

  auto marginals =
      results.marginals().subspan(results.marginals().size() / results.cases() * index);
  auto states = results.mpe().subspan(results.mpe().size() / results.cases() * index);
  answer.parts.reserve(shares_.size());
  for (const Share& share : shares_) {
    answer.parts.push_back(
        {marginals.first(share.states), states.first(explained ? share.variables : 0)});
    marginals = marginals.subspan(share.states);
    states = states.subspan(answer.parts.back().explanation.size());
  }

  std::vector<std::pair<std::string_view, std::string_view>> events;
  for (size_t agent = 0; agent < coverage.size(); ++agent) {
    const Interpretation& each = results.interpretations()[agent];
    const int* state = each.states.data() + index * each.events.size();
    events.clear();
    for (const VariableInfo* event : each.events)
      events.emplace_back(event->name, event->states[*state++]);
    answer.parts[agent].remarks = DescribeInterpretation(events, each.probabilities[index]);
    answer.parts[agent].coverage = coverage[agent].get();
  }
  return answer;
}

void ResultsFormat::Append(const CaseAnswer& answer, std::string& out) const {
  if (kind_ == Kind::kJson) return answer_->AppendJson(answer, out);
  out += answer_->Text(answer);
}

std::string ResultsFormat::OneCase(const Results& results, const Remarks& remarks) const {
  const Coverage coverage = CoverageOf(results);
  std::optional<CaseAnswer> answer = AnswerTo(results, 0, coverage);
  std::string text = Header();
  if (csv_) {
    csv_->AppendRow(1, answer, text);
  } else {
    answer->remarks = remarks;
    Append(*answer, text);
  }
  return text;
}

void ResultsFormat::AppendCases(const Results& results, int64_t cases_before,
                                std::string& out) const {
  const Coverage coverage = CoverageOf(results);
  for (size_t index = 0; index < results.cases(); ++index) {
    // The first case shows about how much room all need.
    if (index == 1 && out.capacity() < out.size() * results.cases()) {
      out.reserve(out.size() * (results.cases() + 1) * 3 / 2);
    }
    const int64_t number = cases_before + index + 1;
    const std::optional<CaseAnswer> answer = AnswerTo(results, index, coverage);
    if (csv_) {
      csv_->AppendRow(number, answer, out);
      continue;
    }
    if (kind_ == Kind::kText) out += fmt::format("{}== Case {}\n", number > 1 ? "\n" : "", number);
    if (answer) {
      Append(*answer, out);
      continue;
    }
    const std::string error = MessageOf(ImpossibleEvidenceError());
    out += kind_ == Kind::kJson ? JsonLine({{"error", error}}) : error + '\n';
  }
}

}  // namespace sepset
