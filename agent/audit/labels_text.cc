#include "agent/audit/labels_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "common/base/text.h"
#include "common/cli/table.h"

namespace sepset {
namespace {

std::string Heading(const LabelledTable& table) {
  std::vector<std::string_view> own;
  std::ranges::copy_if(table.variables, std::back_inserter(own), [&](std::string_view variable) {
    return std::ranges::count(table.given, variable) == 0;
  });
  std::string text = own.empty() ? fmt::format("{} over no variable", table.field)
                                 : fmt::format("{} over {}", table.field, fmt::join(own, ", "));
  if (!table.given.empty()) text += fmt::format(" given {}", fmt::join(table.given, ", "));
  return text;
}

}  // namespace

std::string LabelsText(const LabelledTable& table) {
  // An indent, the case, the states and the number.
  const size_t columns = 2 + (table.cases > 1 ? 1 : 0) + table.variables.size();
  Table rows{std::vector<Table::Column>(columns)};
  for (const LabelledTable::Number& number : table.numbers) {
    std::vector<std::string> cells = {"  "};
    if (table.cases > 1) cells.push_back(fmt::format("case {}", number.case_number));
    for (size_t i = 0; i < table.variables.size(); ++i) {
      cells.push_back(fmt::format("{}={}", table.variables[i], number.states[i]));
    }
    cells.push_back(number.exponent == 0 ? fmt::format("{}", number.value)
                                         : fmt::format("{} * 2^{}", number.value, number.exponent));
    rows.AddRow(std::move(cells));
  }
  std::string text = fmt::format("  {}:\n{}", Printable(Heading(table)), rows.ToString());
  if (table.rest == LabelledTable::Rest::kZero) text += "    (0 for all other states)\n";
  if (table.rest == LabelledTable::Rest::kUnknown) text += "    (the rest is not shown)\n";
  return text;
}

Json LabelsJson(const LabelledTable& table) {
  Json numbers = Json::array();
  for (const LabelledTable::Number& number : table.numbers) {
    Json states = Json::object();
    for (size_t i = 0; i < table.variables.size(); ++i) {
      AddMember(states, table.variables[i], number.states[i]);
    }
    numbers.push_back({{"case", number.case_number},
                       {"states", std::move(states)},
                       {"value", number.value},
                       {"exponent", number.exponent}});
  }
  return {{"field", table.field},
          {"variables", table.variables},
          {"given", table.given},
          {"numbers", std::move(numbers)},
          {"complete", table.rest != LabelledTable::Rest::kUnknown}};
}

}  // namespace sepset
