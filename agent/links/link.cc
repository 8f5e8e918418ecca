#include "agent/links/link.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace sepset {

Link::Link(const Model& model, std::string neighbour, std::vector<VariableId> shared)
    : model_(&model), neighbour_(std::move(neighbour)), shared_(std::move(shared)) {
  SortByName(model, shared_);
  shared_.erase(std::unique(shared_.begin(), shared_.end()), shared_.end());
  for (const VariableId variable : shared_) ids_[model.variables[variable].name] = variable;
}

v1::Edges Link::Restrict(const Graph& graph) const {
  v1::Edges edges;
  for (const Edge& edge : graph.Subgraph(shared_).Edges()) {
    v1::Edge& named = *edges.add_edges();
    named.set_a(model_->variables[shared_[edge.a]].name);
    named.set_b(model_->variables[shared_[edge.b]].name);
  }
  return edges;
}

std::vector<Edge> Link::Resolve(const v1::Edges& edges) const {
  std::vector<Edge> resolved;
  resolved.reserve(edges.edges_size());
  for (const v1::Edge& edge : edges.edges()) resolved.push_back({Id(edge.a()), Id(edge.b())});
  return resolved;
}

VariableIds IdsByName(const Model& model) {
  VariableIds ids(model.variables.size());
  for (VariableId id = 0; id < model.variables.size(); ++id) ids[model.variables[id].name] = id;
  return ids;
}

void SortByName(const Model& model, std::vector<VariableId>& variables) {
  std::sort(variables.begin(), variables.end(), [&](VariableId a, VariableId b) {
    return model.variables[a].name < model.variables[b].name;
  });
}

std::vector<int> StatesByName(const Variable& variable) {
  std::vector<int> order(variable.states.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int a, int b) { return variable.states[a] < variable.states[b]; });
  return order;
}

}  // namespace sepset
