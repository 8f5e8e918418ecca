#include "common/engine/model_problem.h"

#include <utility>

#include "common/model/moral_graph.h"

namespace sepset {

Problem ProblemOf(const Model& model, JunctionTree junction_tree,
                  const std::vector<bool>& uses_own_table) {
  Problem problem{.state_counts = StateCounts(model), .junction_tree = std::move(junction_tree)};
  for (VariableId id = 0; id < model.variables.size(); ++id) {
    if (!uses_own_table.empty() && !uses_own_table[id]) continue;
    const Variable& variable = model.variables[id];
    problem.factors.push_back({variable.parents, variable.table});
    problem.factors.back().scope.push_back(id);
  }
  return problem;
}

}  // namespace sepset
