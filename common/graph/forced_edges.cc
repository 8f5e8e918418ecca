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

// The subgraph of the shared nodes, followed by one node for each private component. Forced edges
// are the same there, and each d-sepset's search is spared the private nodes.
Graph ContractPrivateComponents(const Graph& graph, std::span<const Node> shared) {
  std::vector<Edge> edges = graph.Subgraph(shared).Edges();
  int size = static_cast<int>(shared.size());
  for (const std::vector<Node>& boundary : ComponentBoundaries(graph, shared)) {
    for (const Node node : Renumber(boundary, shared)) edges.push_back({node, size});
    ++size;
  }
  return Graph(size, edges);
}

std::vector<Edge> Pairs(std::span<const Node> nodes) {
  std::vector<Edge> pairs;
  for (const Node a : nodes) {
    for (const Node b : nodes) {
      if (a < b) pairs.push_back({a, b});
    }
  }
  return pairs;
}

// Serves each d-sepset once, or with `until_closed` until none forces anything more. Each half of
// the d-sepsets gets a graph in which the other's nodes are contracted too, so that an agent with
// many links does not search its whole interface for each.
std::vector<Edge> Force(const Graph& graph, std::vector<std::vector<Node>> d_sepsets,
                        bool until_closed) {
  std::erase_if(d_sepsets, [&](const std::vector<Node>& nodes) { return graph.IsClique(nodes); });
  if (d_sepsets.empty()) return {};
  const std::vector<Node> shared = UnionOf(d_sepsets);
  Graph contracted = ContractPrivateComponents(graph, shared);
  for (std::vector<Node>& nodes : d_sepsets) nodes = Renumber(std::move(nodes), shared);

  std::vector<Edge> forced;
  const auto add = [&](const std::vector<Edge>& edges) {
    for (const auto [a, b] : contracted.AddEdges(edges)) forced.push_back({shared[a], shared[b]});
  };
  if (d_sepsets.size() == 1) {
    for (Node component = shared.size(); component < contracted.size(); ++component) {
      add(Pairs(contracted.neighbours(component)));
    }
    return forced;
  }
  const auto middle = d_sepsets.begin() + std::ssize(d_sepsets) / 2;
  for (bool again = true; again;) {
    const size_t before = forced.size();
    add(Force(contracted, {d_sepsets.begin(), middle}, /*until_closed=*/false));
    add(Force(contracted, {middle, d_sepsets.end()}, /*until_closed=*/false));
    again = until_closed && forced.size() > before;
  }
  return forced;
}

}  // namespace

std::vector<Edge> ForcedEdges(const Graph& graph, std::span<const std::vector<Node>> d_sepsets) {
  NodeSets distinct;
  for (std::vector<Node> d_sepset : d_sepsets) {
    std::ranges::sort(d_sepset);
    distinct.insert(std::move(d_sepset));
  }
  std::vector<Edge> forced =
      Force(graph, {distinct.begin(), distinct.end()}, /*until_closed=*/true);
  std::ranges::sort(forced);
  return forced;
}

}  // namespace sepset
