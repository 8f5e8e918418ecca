#include "common/cli/answer_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <utility>

#include "common/cli/json.h"
#include "common/cli/table.h"

namespace sepset {
namespace {

// The longest that a double's shortest form can be, as in -2.2250738585072014e-308.
constexpr size_t kMaxNumberBytes = 24;

std::string MarginalsTable(const Reported& agent, const CaseAnswer::Part& part) {
  const bool explained = !part.explanation.empty();
  Table table({{"variable"}, {"state"}, {"probability"}, {explained ? "MPE" : ""}});
  const double* probability = part.marginals.data();
  for (size_t v = 0; v < agent.variables.size(); ++v) {
    const Reported::Variable& variable = agent.variables[v];
    for (int state = 0; state < variable.states.size(); ++state) {
      table.AddRow({state == 0 ? variable.name : "", variable.states[state],
                    ProbabilityBar(*probability++),
                    explained && part.explanation[v] == state ? "*" : ""});
    }
  }
  return table.ToString();
}

}  // namespace

AnswerFormat::AnswerFormat(std::vector<Reported> agents) : agents_(std::move(agents)) {
  for (const Reported& agent : agents_) {
    Fragments fragments{.opening =
                            fmt::format(R"({}{}: {{"marginals": {{)",
                                        fragments_.empty() ? "" : ", ", JsonString(agent.agent))};
    for (const Reported::Variable& variable : agent.variables) {
      const bool first = fragments.assignments.empty();
      const std::string key = JsonString(variable.name) + ": ";
      std::string before = (first ? "" : "}, ") + key + "{";
      for (const std::string& name : variable.states) {
        const std::string state = JsonString(name);
        fragments.before_marginal.push_back(std::exchange(before, ", ") + state + ": ");
        fragments.assignments.push_back(fmt::format("{}{}{}", first ? "" : ", ", key, state));
        fragments.max_marginals_bytes += fragments.before_marginal.back().size() + kMaxNumberBytes;
      }
    }
    fragments_.push_back(std::move(fragments));
  }
}

void AnswerFormat::AppendMarginals(const Fragments& fragments, std::span<const double> marginals,
                                   std::string& out) {
  const size_t start = out.size();
  out.resize(start + fragments.max_marginals_bytes);
  char* end = out.data() + start;
  for (size_t i = 0; i < marginals.size(); ++i) {
    end = std::ranges::copy(fragments.before_marginal[i], end).out;
    end = std::to_chars(end, end + kMaxNumberBytes, marginals[i]).ptr;
  }
  out.resize(end - out.data());
  out += marginals.empty() ? "}" : "}}";
}

void AnswerFormat::AppendJson(const CaseAnswer& answer, std::string& out) const {
  out += '{';
  if (answer.log_evidence) {
    fmt::format_to(std::back_inserter(out), R"("log_evidence": {}, )", *answer.log_evidence);
  }
  if (answer.mpe_log_probability) {
    fmt::format_to(std::back_inserter(out), R"("mpe_log_probability": {}, )",
                   *answer.mpe_log_probability);
  }
  out += R"("agents": {)";
  for (size_t a = 0; a < agents_.size(); ++a) {
    const CaseAnswer::Part& part = answer.parts[a];
    out += fragments_[a].opening;
    AppendMarginals(fragments_[a], part.marginals, out);
    if (answer.mpe_log_probability || !part.explanation.empty()) {
      out += R"(, "mpe": {)";
      const std::string* assignments = fragments_[a].assignments.data();
      for (size_t v = 0; v < part.explanation.size(); ++v) {
        out += assignments[part.explanation[v]];
        assignments += agents_[a].variables[v].states.size();
      }
      out += '}';
    }
    out += part.remarks.json;
    out += '}';
  }
  out += '}';
  out += answer.remarks.json;
  out += "}\n";
}

std::string AnswerFormat::Text(const CaseAnswer& answer) const {
  std::string text;
  for (size_t a = 0; a < agents_.size(); ++a) {
    if (agents_[a].variables.empty()) continue;
    if (agents_.size() > 1) text += fmt::format("Agent {}\n", Printable(agents_[a].agent));
    text += MarginalsTable(agents_[a], answer.parts[a]) + answer.parts[a].remarks.text + "\n";
  }
  if (answer.log_evidence) {
    // Without evidence, rounding would show as a number such as -1.1e-16.
    const double shown = std::abs(*answer.log_evidence) < 1e-12 ? 0 : *answer.log_evidence;
    text += fmt::format("log P(evidence) = {:.6g}\n", shown);
  }
  if (answer.mpe_log_probability) {
    text += fmt::format("log P(MPE, evidence) = {:.6g}\n", *answer.mpe_log_probability);
  }
  return text + answer.remarks.text;
}

}  // namespace sepset
