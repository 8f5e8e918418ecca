#include "common/engine/scope.h"

#include <algorithm>
#include <iterator>

namespace sepset::inference {

Scope Union(const Scope& a, const Scope& b) {
  Scope both;
  std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both));
  return both;
}

bool Contains(std::span<const VariableId> scope, VariableId variable) {
  return std::find(scope.begin(), scope.end(), variable) != scope.end();
}

double Domain::Entries(std::span<const VariableId> variables) const {
  double entries = 1;
  for (const VariableId variable : variables) entries *= states(variable);
  return entries;
}

Scope Domain::Varying(std::span<const VariableId> variables) const {
  Scope scope;
  for (const VariableId variable : variables) {
    if (states(variable) > 1) scope.push_back(variable);
  }
  std::sort(scope.begin(), scope.end());
  return scope;
}

uint32_t Domain::Stride(std::span<const VariableId> table, VariableId variable) const {
  uint32_t stride = 1;
  for (size_t i = table.size(); i-- > 0; stride *= states(table[i])) {
    if (table[i] == variable) return stride;
  }
  return 0;
}

std::vector<uint32_t> Domain::Offsets(std::span<const VariableId> variables,
                                      std::span<const std::span<const VariableId>> tables,
                                      std::span<const std::vector<int>> state_orders) const {
  const size_t width = tables.size();
  std::vector<uint32_t> offsets(width * static_cast<size_t>(Entries(variables)));
  // Each variable, fastest first, repeats what is there once for each of its states.
  size_t filled = width;
  for (size_t i = variables.size(); i-- > 0; filled *= states(variables[i])) {
    const VariableId variable = variables[i];
    if (states(variable) == 1) continue;
    const bool reordered = variable < state_orders.size() && !state_orders[variable].empty();
    for (size_t table = 0; table < width; ++table) {
      const uint32_t stride = Stride(tables[table], variable);
      for (int rank = states(variable); rank-- > 0;) {
        const uint32_t shift = stride * (reordered ? state_orders[variable][rank] : rank);
        uint32_t* copy = offsets.data() + rank * filled;
        for (size_t at = table; at < filled; at += width) copy[at] = offsets[at] + shift;
      }
    }
  }
  return offsets;
}

}  // namespace sepset::inference
