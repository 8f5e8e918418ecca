#include "common/cli/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.h"

namespace sepset {
namespace {

// A longer cell sticks out of its column, so that one long name does not widen every row.
constexpr int kWidestColumn = 60;

}  // namespace

std::string ProbabilityBar(double probability) {
  constexpr int kFullBar = 20;
  constexpr double kLastDigit = 1e-4;
  std::string number = fmt::format("{:.4f}", probability);
  if (probability > 0 && probability < kLastDigit) number = fmt::format("{:.1e}", probability);
  // Rounding in the engine leaves a certainty a few units in the last place short of 1.
  if (number == "1.0000" && probability < 1 - 1e-12) number = ">0.9999";
  std::string text = fmt::format("{:<8} ", number);
  for (int i = std::lround(std::clamp(probability, 0.0, 1.0) * kFullBar); i > 0; --i) text += "█";
  return text;
}

Table::Table(const std::vector<Column>& columns) : columns_(columns), widths_(columns.size()) {
  std::vector<std::string> headings;
  headings.reserve(columns.size());
  for (const Column& column : columns) headings.push_back(column.heading);
  if (!std::ranges::all_of(headings, &std::string::empty)) AddRow(std::move(headings));
}

void Table::AddRow(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    cells[i] = Printable(cells[i]);
    widths_[i] = std::clamp(Width(cells[i]), widths_[i], kWidestColumn);
  }
  rows_.push_back(std::move(cells));
}

std::string Table::ToString() const {
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(std::max(0, widths_[i] - Width(row[i])), ' ');
      text += (columns_[i].align_right ? padding + row[i] : row[i] + padding) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace sepset
