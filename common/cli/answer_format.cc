#include "common/cli/answer_format.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cstring>
#include <utility>

#include "common/base/text.h"
#include "common/cli/json.h"
#include "common/cli/probability_text.h"
#include "common/cli/table.h"

namespace sepset {
namespace {

// Strings are copied in whole blocks of this size, since a copy of a fixed size takes only an
// instruction or two.
constexpr size_t kBlockBytes = 32;

void AppendNumberMember(std::string_view key, double value, std::string& out) {
  std::array<char, kMaxNumberBytes> text;
  out += key;
  out.append(text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr);
  out += ", ";
}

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
      const bool first = &variable == agent.variables.data();
      const std::string key = JsonString(variable.name) + ": ";
      std::string before = (first ? "" : "}, ") + key + "{";
      for (const std::string& name : variable.states) {
        const std::string state = JsonString(name);
        fragments.before_marginal.Add(std::exchange(before, ", ") + state + ": ");
        fragments.assignments.Add(fmt::format("{}{}{}", first ? "" : ", ", key, state));
      }
    }
    fragments_.push_back(std::move(fragments));
  }
}

void AnswerFormat::PackedStrings::Add(const std::string& text) {
  bytes_.resize(starts_.back());
  bytes_ += text;
  starts_.push_back(bytes_.size());
  bytes_.append(kBlockBytes, ' ');
}

inline char* AnswerFormat::PackedStrings::Write(size_t index, char* out) const {
  const char* const text = bytes_.data() + starts_[index];
  const size_t size = starts_[index + 1] - starts_[index];
  std::memcpy(out, text, kBlockBytes);
  for (size_t at = kBlockBytes; at < size; at += kBlockBytes) {
    std::memcpy(out + at, text + at, kBlockBytes);
  }
  return out + size;
}

void AnswerFormat::AppendMarginals(const Fragments& fragments, std::span<const double> marginals,
                                   std::string& out) {
  const size_t start = out.size();
  out.resize(start + fragments.before_marginal.max_bytes() + marginals.size() * kMaxNumberBytes);
  char* end = out.data() + start;
  for (size_t i = 0; i < marginals.size(); ++i) {
    end = ProbabilityText(marginals[i]).Write(fragments.before_marginal.Write(i, end));
  }
  out.resize(end - out.data());
  out += marginals.empty() ? "}" : "}}";
}

void AnswerFormat::AppendExplanation(size_t agent, std::span<const int> states,
                                     std::string& out) const {
  const PackedStrings& assignments = fragments_[agent].assignments;
  out += R"(, "mpe": {)";
  const size_t start = out.size();
  out.resize(start + assignments.max_bytes());
  char* end = out.data() + start;
  for (size_t v = 0, first = 0; v < states.size(); ++v) {
    end = assignments.Write(first + states[v], end);
    first += agents_[agent].variables[v].states.size();
  }
  out.resize(end - out.data());
  out += '}';
}

void AnswerFormat::AppendJson(const CaseAnswer& answer, std::string& out) const {
  out += '{';
  if (answer.log_evidence) {
    AppendNumberMember(R"("log_evidence": )", *answer.log_evidence, out);
  }
  if (answer.mpe_log_probability) {
    AppendNumberMember(R"("mpe_log_probability": )", *answer.mpe_log_probability, out);
  }
  out += R"("agents": {)";
  for (size_t a = 0; a < agents_.size(); ++a) {
    const CaseAnswer::Part& part = answer.parts[a];
    out += fragments_[a].opening;
    AppendMarginals(fragments_[a], part.marginals, out);
    if (answer.mpe_log_probability || !part.explanation.empty()) {
      AppendExplanation(a, part.explanation, out);
    }
    out += part.remarks.json;
    if (part.coverage != nullptr) out += part.coverage->json;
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
    const CaseAnswer::Part& part = answer.parts[a];
    text += MarginalsTable(agents_[a], part) + part.remarks.text;
    if (part.coverage != nullptr) text += part.coverage->text;
    text += '\n';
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
