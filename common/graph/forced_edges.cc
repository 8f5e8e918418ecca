#include "common/graph/forced_edges.h"

#include <algorithm>
#include <set>
#include <utility>

namespace sepset {
namespace {

using NodeSets = std::set<std::vector<Node>>;

// The neighbours of each connected component of the graph without `removed`, if two or more.
NodeSets ComponentBoundaries(const Graph& graph, std::span<const Node> removed) {
  std::vector<char> is_removed(graph.size());
  for (const Node node : removed) is_removed[node] = 1;
  std::vector<Node> reached_from(graph.size(), -1);
  std::vector<Node> stack;
  NodeSets boundaries;
  for (Node start = 0; start < graph.size(); ++start) {
    if (is_removed[start] || reached_from[start] >= 0) continue;
    std::vector<Node> boundary;
    reached_from[start] = start;
    for (stack.push_back(start); !stack.empty();) {
      const Node node = stack.back();
      stack.pop_back();
      for (const Node next : graph.neighbours(node)) {
        if (std::exchange(reached_from[next], start) == start) continue;
        (is_removed[next] ? boundary : stack).push_back(next);
      }
    }
    std::ranges::sort(boundary);
    if (boundary.size() > 1) boundaries.insert(std::move(boundary));
  }
  return boundaries;
}

Node IndexIn(std::span<const Node> ascending, Node node) {
  return static_cast<Node>(std::ranges::lower_bound(ascending, node) - ascending.begin());
}

// The subgraph of the shared nodes, followed by one node for each private component. Forced edges
// are the same there, and each d-sepset's search is spared the private nodes.
Graph ContractPrivateComponents(const Graph& graph, std::span<const Node> shared) {
  std::vector<Edge> edges = graph.Subgraph(shared).Edges();
  int size = static_cast<int>(shared.size());
  for (const std::vector<Node>& boundary : ComponentBoundaries(graph, shared)) {
    for (const Node node : boundary) edges.push_back({IndexIn(shared, node), size});
    ++size;
  }
  return Graph(size, edges);
}

std::vector<Edge> Complete(Graph& graph, std::span<const Node> nodes) {
  std::vector<Edge> pairs;
  for (const Node a : nodes) {
    for (const Node b : nodes) {
      if (a < b) pairs.push_back({a, b});
    }
  }
  return graph.AddEdges(pairs);
}

}  // namespace

std::vector<Edge> ForcedEdges(const Graph& graph, std::span<const std::vector<Node>> d_sepsets) {
  std::set<Node> all;
  for (const std::vector<Node>& d_sepset : d_sepsets) all.insert(d_sepset.begin(), d_sepset.end());
  const std::vector<Node> shared(all.begin(), all.end());
  Graph contracted = ContractPrivateComponents(graph, shared);

  NodeSets distinct;
  for (std::vector<Node> d_sepset : d_sepsets) {
    for (Node& node : d_sepset) node = IndexIn(shared, node);
    std::ranges::sort(d_sepset);
    distinct.insert(std::move(d_sepset));
  }

  std::vector<Edge> forced;
  for (bool grew = true; grew;) {
    grew = false;
    for (const std::vector<Node>& d_sepset : distinct) {
      if (contracted.IsClique(d_sepset)) continue;
      for (const std::vector<Node>& boundary : ComponentBoundaries(contracted, d_sepset)) {
        for (const auto [a, b] : Complete(contracted, boundary)) {
          forced.push_back({shared[a], shared[b]});
          grew = true;
        }
      }
    }
  }
  std::ranges::sort(forced);
  return forced;
}

}  // namespace sepset
