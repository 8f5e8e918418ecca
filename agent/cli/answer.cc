#include "agent/cli/answer.h"

#include <absl/algorithm/container.h>

#include "common/base/text.h"
#include "common/cli/answer_format.h"
#include "common/cli/health_format.h"
#include "common/cli/interpretation_format.h"
#include "common/cli/json.h"

namespace sepset {
namespace {

template <typename Response>
Remarks RemarksOnStaleness(const Response& response) {
  Remarks remarks;
  Json json = {{"stale", StaleJson(response.stale())}};
  if (response.has_communicated_at()) {
    json["communicated_at"] = JsonTime(response.communicated_at());
    remarks.text += fmt::format("The other agents' evidence is included as of {}.\n",
                                LocalTime(response.communicated_at()));
  }
  remarks.text += StaleText(response.stale());
  if (!response.ignored_evidence().empty()) json["ignored_evidence"] = response.ignored_evidence();
  for (const std::string& name : response.ignored_evidence()) {
    remarks.text += fmt::format(
        "IGNORED: the stored evidence on {} does not fit this model; observe it again or retract "
        "it.\n",
        Printable(name));
  }
  remarks.json = JsonMembers(json);
  return remarks;
}

}  // namespace

Remarks RemarksOn(const v1::Interpretation& interpretation) {
  std::vector<std::pair<std::string_view, std::string_view>> events;
  for (const v1::Assignment& event : interpretation.events()) {
    events.emplace_back(event.variable(), event.state());
  }
  const Remarks best = DescribeInterpretation(events, interpretation.probability());
  const Remarks coverage = DescribeCoverage(interpretation.coverage());
  return {.json = best.json + coverage.json, .text = best.text + coverage.text};
}

Remarks RemarksOn(const v1::QueryResponse& response) { return RemarksOnStaleness(response); }
Remarks RemarksOn(const v1::RankTestsResponse& response) { return RemarksOnStaleness(response); }

std::vector<Option> QueryFlags::QueryOptions() {
  return ClientOptions({{"VAR", &variables, "The variables (default: all)"},
                        {"--mpe", &mpe, "Also give the most probable explanation"},
                        {"--json", &json, "Print each answer as a line of JSON"}});
}

v1::QueryRequest QueryFlags::Request() const {
  v1::QueryRequest request;
  request.mutable_variables()->Add(variables.begin(), variables.end());
  request.set_explain(mpe);
  return request;
}

std::string FormatAnswer(const std::string& agent, const v1::QueryResponse& response, bool json) {
  Reported reported{.agent = agent};
  std::vector<double> marginals;
  std::vector<int> explanation;
  for (int i = 0; i < response.marginals_size(); ++i) {
    const v1::Marginal& marginal = response.marginals(i);
    const auto& states = marginal.states();
    reported.variables.push_back({marginal.variable(), {states.begin(), states.end()}});
    absl::c_copy(marginal.probabilities(), std::back_inserter(marginals));
    if (!response.has_explanation()) continue;
    explanation.push_back(absl::c_find(states, response.explanation().assignments(i).state()) -
                          states.begin());
  }
  CaseAnswer answer{.parts = {{marginals, explanation}}, .remarks = RemarksOn(response)};
  if (response.has_interpretation()) answer.parts[0].remarks = RemarksOn(response.interpretation());
  if (response.has_log_evidence()) answer.log_evidence = response.log_evidence();
  if (response.explanation().has_log_probability()) {
    answer.mpe_log_probability = response.explanation().log_probability();
  }

  const AnswerFormat format({std::move(reported)});
  if (!json) return format.Text(answer);
  std::string line;
  format.AppendJson(answer, line);
  return line;
}

}  // namespace sepset
