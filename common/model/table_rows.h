// The rows of a variable's table, one for each configuration of its parents.
#pragma once

#include <span>
#include <vector>

#include "common/model/model.h"

namespace sepset {

// The state of each parent in that row.
inline std::vector<int> ParentStates(const Model& model, std::span<const VariableId> parents,
                                     size_t row) {
  std::vector<int> states(parents.size());
  for (size_t i = parents.size(); i-- > 0;) {
    const size_t count = model.variables[parents[i]].states.size();
    states[i] = static_cast<int>(row % count);
    row /= count;
  }
  return states;
}

}  // namespace sepset
