#include "common/model/write_bif.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <string_view>

#include "common/model/table_rows.h"

namespace sepset {
namespace {

std::string QuoteIfNeeded(const std::string& name) {
  const bool plain = std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-+.<>=/").find(c) != std::string_view::npos;
  });
  if (plain && name.find("//") == std::string::npos) return name;
  return '"' + absl::StrReplaceAll(name, {{"\\", "\\\\"}, {"\"", "\\\""}}) + '"';
}

// `quoted` has the model's names and states as QuoteIfNeeded gives them.
void AppendTable(const Variable& variable, const std::string& name, const Model& quoted,
                 std::string& text) {
  const std::vector<VariableId>& parents = variable.parents;
  text += "probability ( " + name;
  for (size_t i = 0; i < parents.size(); ++i) {
    text += (i == 0 ? " | " : ", ") + quoted.variables[parents[i]].name;
  }
  text += " ) {\n";
  const size_t width = variable.states.size();
  for (size_t row = 0; row * width < variable.table.size(); ++row) {
    const std::vector<int> states = ParentStates(quoted, parents, row);
    for (size_t i = 0; i < parents.size(); ++i) {
      text += (i == 0 ? "  (" : ", ") + quoted.variables[parents[i]].states[states[i]];
    }
    fmt::format_to(std::back_inserter(text), "{} {};\n", parents.empty() ? "  table" : ")",
                   fmt::join(std::span(variable.table).subspan(row * width, width), ", "));
  }
  text += "}\n";
}

}  // namespace

std::string ToBif(const Model& model) {
  std::string text = "network unknown {\n}\n";
  Model quoted;
  for (const Variable& variable : model.variables) {
    Variable& names = quoted.variables.emplace_back(Variable{.name = QuoteIfNeeded(variable.name)});
    std::ranges::transform(variable.states, std::back_inserter(names.states), QuoteIfNeeded);
    text += fmt::format("variable {} {{\n  type discrete [ {} ] {{ {} }};\n}}\n", names.name,
                        names.states.size(), fmt::join(names.states, ", "));
  }
  for (size_t i = 0; i < model.variables.size(); ++i) {
    AppendTable(model.variables[i], quoted.variables[i].name, quoted, text);
  }
  return text;
}

}  // namespace sepset
