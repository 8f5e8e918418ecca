#include "common/cli/table.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cmath>

namespace sepset {
namespace {

// One long name does not push every other row across the screen.
constexpr int kWidestColumn = 60;

// Calls visit(code point, its bytes), with -1 for each byte that is not UTF-8.
template <typename Visit>
void ForEachCodePoint(std::string_view text, Visit visit) {
  while (!text.empty()) {
    utf8proc_int32_t code = -1;
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    const size_t length = std::max<ssize_t>(1, utf8proc_iterate(bytes, text.size(), &code));
    visit(code, text.substr(0, length));
    text.remove_prefix(length);
  }
}

bool DrivesTerminal(utf8proc_int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return reorders || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

int Width(std::string_view printable) {
  int width = 0;
  ForEachCodePoint(printable, [&](utf8proc_int32_t code, std::string_view) {
    width += utf8proc_charwidth(code);
  });
  return width;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  ForEachCodePoint(text, [&](utf8proc_int32_t code, std::string_view bytes) {
    if (code >= 0 && !DrivesTerminal(code)) {
      printable += bytes;
    } else if (bytes.size() == 1) {
      printable += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    } else {
      printable += fmt::format("\\u{:04x}", code);
    }
  });
  return printable;
}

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

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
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
