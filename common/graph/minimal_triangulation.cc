#include "common/graph/minimal_triangulation.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "common/graph/mutable_graph.h"

namespace sepset {
namespace {

// The edges of the graph after eliminating by least degree.
std::vector<Edge> LeastDegreeTriangulation(const Graph& graph) {
  MutableGraph rest(graph);
  using Rank = std::pair<int, Node>;
  std::priority_queue<Rank, std::vector<Rank>, std::greater<>> queue;  // Stale ranks stay in.
  for (Node node = 0; node < graph.size(); ++node) queue.emplace(rest.degree(node), node);

  std::vector<Edge> edges;
  const auto eliminate = [&](Node node) {
    std::vector<Node> neighbours = rest.Isolate(node);
    for (const Node neighbour : neighbours) edges.push_back({node, neighbour});
    return neighbours;
  };
  while (!queue.empty()) {
    const auto [degree, node] = queue.top();
    queue.pop();
    if (degree != rest.degree(node)) continue;
    std::vector<Node> clique = eliminate(node);
    for (const Node a : clique) {
      for (const Node b : clique) {
        if (a < b) rest.AddEdge(a, b);
      }
    }
    // Nodes with no neighbour outside the clique go at once, so a clique is completed only once.
    const auto inner = std::ranges::partition(
        clique, [&](Node a) { return rest.degree(a) >= std::ssize(clique); });
    for (const Node a : inner) eliminate(a);
    clique.erase(inner.begin(), inner.end());
    for (const Node a : clique) queue.emplace(rest.degree(a), a);
  }
  return edges;
}

// A chordal graph stays chordal without an edge exactly when just one maximal clique holds it.
std::vector<Edge> FillInsOfOneClique(const Graph& graph, const Graph& filled,
                                     const JunctionTree& tree) {
  std::vector<std::vector<const std::vector<Node>*>> separators(graph.size());
  for (const JunctionTree::Clique& clique : tree.cliques) {
    for (const Node node : clique.separator) separators[node].push_back(&clique.separator);
  }
  std::vector<Edge> fill_ins;
  std::vector<Node> needed_by(graph.size(), -1);
  for (Node a = 0; a < graph.size(); ++a) {
    for (const Node b : graph.neighbours(a)) needed_by[b] = a;
    for (const std::vector<Node>* separator : separators[a]) {
      for (const Node b : *separator) needed_by[b] = a;
    }
    for (const Node b : filled.neighbours(a)) {
      if (a < b && needed_by[b] != a) fill_ins.push_back({a, b});
    }
  }
  return fill_ins;
}

bool AllAdjacent(const MutableGraph& graph, const std::vector<Node>& nodes) {
  for (auto a = nodes.begin(); a != nodes.end(); ++a) {
    if (!std::all_of(a + 1, nodes.end(), [&](Node b) { return graph.HasEdge(*a, b); }))
      return false;
  }
  return true;
}

// Rose, Tarjan and Lueker, "Algorithmic aspects of vertex elimination on graphs": a triangulation
// is minimal once no single fill-in can go.
Graph WithoutSpareFillIns(const Graph& graph, const Graph& filled, std::vector<Edge> suspects) {
  MutableGraph thinned(filled);
  std::vector<Node> common;
  for (size_t next = 0; next < suspects.size(); ++next) {
    const auto [a, b] = suspects[next];
    if (!thinned.HasEdge(a, b)) continue;
    common.clear();
    thinned.ForEachCommonNeighbour(a, b, [&](Node node) { common.push_back(node); });
    // The nodes of least degree are the likeliest to lack an edge.
    std::ranges::sort(common, {}, [&](Node node) { return std::pair(thinned.degree(node), node); });
    if (!AllAdjacent(thinned, common)) continue;
    thinned.RemoveEdge(a, b);
    for (const Node node : common) {
      for (const Node end : {a, b}) {
        if (!graph.HasEdge(end, node)) suspects.push_back({end, node});
      }
    }
  }
  std::vector<Edge> edges = filled.Edges();
  std::erase_if(edges, [&](Edge edge) { return !thinned.HasEdge(edge.a, edge.b); });
  return Graph(graph.size(), edges);
}

}  // namespace

JunctionTree MinimalTriangulation(const Graph& graph) {
  const Graph filled(graph.size(), LeastDegreeTriangulation(graph));
  JunctionTree tree = BuildJunctionTree(filled);
  std::vector<Edge> suspects = FillInsOfOneClique(graph, filled, tree);
  if (suspects.empty()) return tree;
  return BuildJunctionTree(WithoutSpareFillIns(graph, filled, std::move(suspects)));
}

}  // namespace sepset
