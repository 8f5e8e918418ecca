#include "common/model/moral_graph.h"

namespace sepset {

Graph MoralGraph(const Model& model) {
  const int size = static_cast<int>(model.variables.size());
  std::vector<Edge> edges = model.edges;
  for (VariableId child = 0; child < size; ++child) {
    const std::vector<VariableId>& parents = model.variables[child].parents;
    for (size_t i = 0; i < parents.size(); ++i) {
      edges.push_back({parents[i], child});
      for (size_t j = 0; j < i; ++j) edges.push_back({parents[j], parents[i]});
    }
  }
  return Graph(size, edges);
}

}  // namespace sepset
