#include "agent/compile/tie_check.h"

#include <absl/algorithm/container.h>

#include <cmath>
#include <ranges>
#include <utility>

namespace sepset {

std::vector<double> TableByName(const Model& model, VariableId child) {
  const Variable& variable = model.variables[child];
  absl::flat_hash_map<VariableId, size_t> strides = {{child, 1}};
  size_t stride = variable.states.size();
  for (const VariableId parent : std::views::reverse(variable.parents)) {
    strides[parent] = std::exchange(stride, stride * model.variables[parent].states.size());
  }

  std::vector<VariableId> family = variable.parents;
  SortByName(model, family);
  family.push_back(child);
  std::vector<size_t> offsets = {0};
  for (const VariableId member : family) {
    const std::vector<int> states = StatesByName(model.variables[member]);
    std::vector<size_t> longer;
    for (const size_t offset : offsets) {
      for (const int state : states) longer.push_back(offset + state * strides[member]);
    }
    offsets = std::move(longer);
  }

  std::vector<double> values;
  values.reserve(offsets.size());
  for (const size_t offset : offsets) values.push_back(variable.table[offset]);
  return values;
}

TieCheck::TieCheck(const Neighbourhood& neighbourhood, const DSepsetCheck& parents,
                   const TableClaims& claims)
    : neighbourhood_(neighbourhood), parents_(parents), claims_(claims) {
  for (const VariableId variable : neighbourhood.shared()) {
    const TableClaims::Claim* claim = claims.Find(variable);
    if (claim != nullptr && claim->real == neighbourhood.name() && !claim->real_beyond.empty()) {
      tables_[variable].values = TableByName(neighbourhood.model(), variable);
    }
  }
}

v1::TiedTables TieCheck::MakeMessage(int link) const {
  v1::TiedTables side;
  for (const VariableId id : neighbourhood_.link(link).shared()) {
    const auto table = tables_.find(id);
    if (table == tables_.end() || table->second.from == link ||
        !absl::c_binary_search(claims_.Find(id)->real_beyond, link)) {
      continue;
    }
    // A neighbour's false claim to a tie must not draw out a table over parents that it does not
    // share, whether that is this agent's table or one that it passes on.
    if (!parents_.SharesAllParents(link, id)) continue;

    v1::TiedTables::Table& told = *side.add_tables();
    told.set_variable(neighbourhood_.model().variables[id].name);
    told.mutable_values()->Assign(table->second.values.begin(), table->second.values.end());
  }
  return side;
}

absl::Status TieCheck::Receive(int link, const v1::TiedTables& theirs) {
  for (const v1::TiedTables::Table& heard : theirs.tables()) {
    const VariableId variable = neighbourhood_.link(link).Id(heard.variable());
    const TableClaims::Claim* claim = claims_.Find(variable);
    if (claim == nullptr || tables_.contains(variable)) continue;
    if (claim->real_here &&
        !absl::c_equal(TableByName(neighbourhood_.model(), variable), heard.values(),
                       [](double a, double b) { return std::abs(a - b) <= kTableTolerance; })) {
      return InvalidArgument(
          "{1} and {2} give the shared variable {0} different tables; say whose counts with "
          "`owners: {{{0}: AGENT}}`",
          heard.variable(), claim->real, neighbourhood_.name());
    }
    tables_[variable] = {{heard.values().begin(), heard.values().end()}, link};
  }
  return absl::OkStatus();
}

}  // namespace sepset
