#include "common/model/moral_graph.h"

namespace sepset {

Graph MoralGraph(const Model& model, const std::vector<bool>& uses_own_table) {
  const int size = static_cast<int>(model.variables.size());
  std::vector<Edge> edges = model.edges;
  for (VariableId child = 0; child < size; ++child) {
    if (!uses_own_table.empty() && !uses_own_table[child]) continue;
    const std::vector<VariableId>& parents = model.variables[child].parents;
    for (size_t i = 0; i < parents.size(); ++i) {
      edges.push_back({parents[i], child});
      for (size_t j = 0; j < i; ++j) edges.push_back({parents[j], parents[i]});
    }
  }
  return Graph(size, edges);
}

std::vector<int> StateCounts(const Model& model) {
  std::vector<int> counts;
  if (model.kind == Model::Kind::kBareGraph) return counts;
  for (const Variable& variable : model.variables) counts.push_back(variable.states.size());
  return counts;
}

}  // namespace sepset
