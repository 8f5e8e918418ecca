#include "common/engine/draft_tree.h"

#include <algorithm>
#include <utility>

namespace sepset::inference {
namespace {

// Rough processor cycles, for one block of cases.
constexpr double kStepCost = 60;
constexpr double kTermCost = 0.5;
constexpr double kOperandCost = 0.6;
constexpr double kTableEntryCost = 5;
constexpr double kWeightEntryCost = 1;

}  // namespace

int DraftTree::AddEdge(Scope scope) {
  edges_.push_back({.scope = std::move(scope)});
  return static_cast<int>(edges_.size()) - 1;
}

int DraftTree::AddNode(std::span<const int> edges, std::span<const Factor* const> factors) {
  const int index = static_cast<int>(nodes_.size());
  Node& node = nodes_.emplace_back();
  for (const Factor* factor : factors) {
    node.factors.push_back(factor->index);
    node.weight_scope = Union(node.weight_scope, factor->scope);
    node.range += factor->range;
  }
  node.variables = node.weight_scope;
  for (const int edge : edges) {
    node.edges.push_back(edge);
    node.variables = Union(node.variables, scope(edge));
    edges_[edge].ends[edges_[edge].ends[0] < 0 ? 0 : 1] = index;
  }
  return index;
}

int DraftTree::AddLeaf(int edge) {
  const int leaf = AddNode({&edge, 1});
  nodes_[leaf].is_leaf = true;
  return leaf;
}

double DraftTree::Cost(int sides, const Scope& variables, const Scope& weight_scope) const {
  const int operands = sides - (weight_scope.empty() ? 1 : 0);
  const double term = kTermCost + kOperandCost * operands;
  return sides * (kStepCost + term * domain_.Entries(variables)) +
         kWeightEntryCost * domain_.Entries(weight_scope);
}

void DraftTree::MergeIfCheaper(int edge) {
  const auto [kept, gone] = edges_[edge].ends;
  Node& a = nodes_[kept];
  Node& b = nodes_[gone];
  const int sides = static_cast<int>(a.edges.size() + b.edges.size()) - 2;
  if (a.is_leaf || b.is_leaf || sides > kMaxInputs + 1) return;
  if (a.range > 0 && b.range > 0 && a.range + b.range > kMaxWeightRange) return;
  Scope variables = Union(a.variables, b.variables);
  Scope weight_scope = Union(a.weight_scope, b.weight_scope);
  const double apart = Cost(a.edges.size(), a.variables, a.weight_scope) +
                       Cost(b.edges.size(), b.variables, b.weight_scope) +
                       2 * kTableEntryCost * domain_.Entries(scope(edge));
  if (Cost(sides, variables, weight_scope) >= apart) return;

  a.edges.erase(std::find(a.edges.begin(), a.edges.end(), edge));
  for (const int other : b.edges) {
    if (other == edge) continue;
    a.edges.push_back(other);
    std::ranges::replace(edges_[other].ends, gone, kept);
  }
  a.variables = std::move(variables);
  a.weight_scope = std::move(weight_scope);
  a.factors.insert(a.factors.end(), b.factors.begin(), b.factors.end());
  a.range += b.range;
  b = {};
}

void DraftTree::MergeNodes() {
  std::vector<std::pair<double, int>> largest_first;
  largest_first.reserve(edges_.size());
  for (int edge = 0; edge < edges_.size(); ++edge) {
    largest_first.emplace_back(-domain_.Entries(scope(edge)), edge);
  }
  std::ranges::sort(largest_first);
  for (const auto& [size, edge] : largest_first) MergeIfCheaper(edge);
}

std::vector<JoinTree::Node> DraftTree::Root(int top, std::vector<int>& numbers) && {
  // Breadth first, turning each node's edges into those that lead down.
  std::vector<int> upper_edge(nodes_.size());
  std::vector<int> order = {top};
  for (size_t i = 0; i < order.size(); ++i) {
    for (const int edge : nodes_[order[i]].edges) {
      const int child = edges_[edge].Opposite(order[i]);
      auto& edges = nodes_[child].edges;
      edges.erase(std::find(edges.begin(), edges.end(), edge));
      upper_edge[child] = edge;
      order.push_back(child);
    }
  }
  std::vector<int> subtree_sizes(nodes_.size(), 1);
  for (size_t i = order.size(); i-- > 1;) {
    subtree_sizes[edges_[upper_edge[order[i]]].Opposite(order[i])] += subtree_sizes[order[i]];
  }

  std::vector<JoinTree::Node> rooted(order.size() - 1);
  numbers.assign(nodes_.size(), 0);
  for (const int index : std::span(order).subspan(1)) {
    Node& node = nodes_[index];
    JoinTree::Node& result = rooted[numbers[index]];
    result.is_leaf = node.is_leaf;
    result.separator = std::move(edges_[upper_edge[index]].scope);
    result.variables = std::move(node.variables);
    result.factors = std::move(node.factors);
    result.weight_scope = std::move(node.weight_scope);
    for (const int edge : node.edges) result.children.push_back(edges_[edge].Opposite(index));
    std::ranges::sort(result.children, {},
                      [&](int child) { return std::pair(subtree_sizes[child], child); });
    int next = numbers[index] + 1;
    for (int& child : result.children) {
      rooted[next].parent = numbers[index];
      numbers[child] = next;
      next += subtree_sizes[child];
      child = numbers[child];
    }
  }
  return rooted;
}

}  // namespace sepset::inference
