#include "common/cli/csv_format.h"

#include <absl/strings/ascii.h>
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "common/base/text.h"

namespace sepset {

std::string CsvText(std::string_view text) {
  if (text.find_first_not_of("+-.0123456789") == std::string_view::npos && ParseNumber(text)) {
    return std::string(text);
  }
  // A spreadsheet that is set to split at semicolons or tabs starts cells inside this one.
  constexpr std::string_view kCellEnds = ";\t\r\n";
  constexpr std::string_view kFormulaStarts = "=+-@";
  std::string cell;
  bool at_start = true;
  for (const char c : text) {
    if (at_start && kFormulaStarts.find(c) != std::string_view::npos) cell += '\'';
    at_start = kCellEnds.find(c) != std::string_view::npos || (at_start && (c == ' ' || c == '"'));
    cell.append(c == '"' ? 2 : 1, c);
  }
  const bool plain = cell.find_first_of(",\";\t\r\n") == std::string::npos && Trim(cell) == cell;
  return plain ? cell : '"' + cell + '"';
}

std::string_view CsvMark(std::string_view text) {
  return std::ranges::all_of(text, absl::ascii_isascii) ? "" : "\xEF\xBB\xBF";
}

CsvFormat::CsvFormat(const std::vector<Reported>& agents, bool explained,
                     const std::vector<std::string>& remarks)
    : explained_(explained) {
  std::string marginals;
  std::string explanation = ",mpe_log_probability";
  for (const Reported& agent : agents) {
    for (const auto& [name, states] : agent.variables) {
      for (const std::string& state : states) {
        marginals += ',' + CsvText(fmt::format("P({}={})", name, state));
      }
      columns_ += states.size();
      if (!explained) continue;
      explanation += ',' + CsvText(fmt::format("MPE({})", name));
      std::ranges::transform(states, std::back_inserter(states_.emplace_back()), CsvText);
    }
  }
  if (explained) columns_ += 1 + states_.size();
  std::string headings = marginals + (explained ? explanation : "");
  for (const std::string& heading : remarks) headings += ',' + CsvText(heading);
  columns_ += remarks.size();
  header_ = fmt::format("{}case,log_evidence{}\n", CsvMark(headings), headings);
}

void CsvFormat::AppendRow(int64_t number, const std::optional<CaseAnswer>& answer,
                          std::string& out) const {
  const auto append = [&out](double value) {
    char digits[32];
    out.append(digits, fmt::format_to(digits, FMT_COMPILE(",{}"), value));
  };
  out += std::to_string(number);
  if (!answer) {
    // Excel would take "-inf" for a formula.
    out += ",impossible" + std::string(columns_, ',') + '\n';
    return;
  }
  const auto append_if_known = [&](const std::optional<double>& value) {
    value ? append(*value) : out.push_back(',');
  };
  append_if_known(answer->log_evidence);
  for (const CaseAnswer::Part& part : answer->parts) std::ranges::for_each(part.marginals, append);
  if (explained_) {
    append_if_known(answer->mpe_log_probability);
    auto states = states_.begin();
    for (const CaseAnswer::Part& part : answer->parts) {
      for (const int state : part.explanation) (out += ',') += (*states++)[state];
    }
  }
  for (const CaseAnswer::Part& part : answer->parts) {
    out += part.remarks.csv;
    if (part.coverage != nullptr) out += part.coverage->csv;
  }
  out += '\n';
}

}  // namespace sepset
