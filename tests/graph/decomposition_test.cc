// Forced edges and atoms, which together leave each agent free to triangulate alone.

#include <gtest/gtest.h>

#include <vector>

#include "common/graph/atoms.h"
#include "common/graph/forced_edges.h"
#include "common/graph/triangulation.h"
#include "tests/support/graphs.h"

namespace sepset {
namespace {

using NodeSets = std::vector<std::vector<Node>>;

// Whether some path from `from` to `to` has no inner node in `barred`.
bool HasPath(const Graph& graph, Node from, Node to, const std::vector<Node>& barred) {
  std::vector<char> closed(graph.size());
  for (const Node node : barred) closed[node] = 1;
  for (std::vector<Node> open = {from}; !open.empty();) {
    const Node node = open.back();
    open.pop_back();
    for (const Node next : graph.neighbours(node)) {
      if (next == to) return true;
      if (!closed[next]) open.push_back(next);
      closed[next] = 1;
    }
  }
  return false;
}

bool HasCliqueSeparator(const Graph& graph) {
  for (unsigned mask = 0; mask < 1U << graph.size(); ++mask) {
    const std::vector<Node> separator = NodesOf(mask);
    if (!graph.IsClique(separator)) continue;
    const std::vector<Node> rest = NodesOf((1U << graph.size()) - 1 - mask);
    for (const Node node : rest) {
      if (node != rest[0] && !HasPath(graph, rest[0], node, separator)) return true;
    }
  }
  return false;
}

TEST(Atoms, AreTheMaximalSetsThatNoCliqueSeparates) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const Graph graph = RandomGraph(trial % 10, 0.25 + 0.1 * (trial % 4), random);
    const auto inseparable = [&](const std::vector<Node>& nodes) {
      return !HasCliqueSeparator(graph.Subgraph(nodes));
    };
    ASSERT_EQ(Atoms(graph), MaximalSets(graph, inseparable)) << trial;
  }
}

// Elimination by least degree starts on the path, and so adds fill-ins across its cut nodes.
TEST(Atoms, SplitALongPathBetweenTwoCliques) {
  constexpr int kLast = 20'000;
  std::vector<Edge> edges;
  NodeSets expected = {{0, 1, 2, 3}};
  for (Node node = 3; node < kLast - 3; ++node) expected.push_back({node, node + 1});
  expected.push_back({kLast - 3, kLast - 2, kLast - 1, kLast});
  for (const std::vector<Node>& atom : expected) {
    for (const Node a : atom) {
      for (const Node b : atom) edges.push_back({a, b});
    }
  }
  EXPECT_TRUE(Atoms(Graph(kLast + 1, edges)) == expected);
}

// Joins two nodes of a d-sepset whenever a path outside it connects them.
std::vector<Edge> ForcedEdgesByPaths(const Graph& graph, const NodeSets& d_sepsets) {
  Graph closure = graph;
  for (std::vector<Edge> joined;; joined.clear()) {
    for (const std::vector<Node>& d_sepset : d_sepsets) {
      for (const Node a : d_sepset) {
        for (const Node b : d_sepset) {
          if (a < b && HasPath(closure, a, b, d_sepset)) joined.push_back({a, b});
        }
      }
    }
    if (closure.AddEdges(joined).empty()) return Graph(graph).AddEdges(closure.Edges());
  }
}

TEST(ForcedEdges, AreTheClosureAndLetAnyTriangulationOfTheAtomsHaveLinkageTrees) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 500; ++trial) {
    Graph graph = RandomGraph(trial % 19, 0.17, random);
    NodeSets d_sepsets(trial % 5);
    for (std::vector<Node>& d_sepset : d_sepsets) d_sepset = RandomNodes(graph, random);
    const std::vector<Edge> forced = ForcedEdges(graph, d_sepsets);
    ASSERT_EQ(forced, ForcedEdgesByPaths(graph, d_sepsets)) << trial;
    graph.AddEdges(forced);
    graph.AddEdges(Triangulate(graph, {}));
    for (const std::vector<Node>& d_sepset : d_sepsets) {
      ASSERT_TRUE(IsEliminable(graph, {d_sepset})) << trial;
    }
  }
}

TEST(ForcedEdges, AreTheClosureForManySmallDSepsets) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const Graph graph = RandomGraph(30, 0.07, random);
    NodeSets d_sepsets(trial % 25);
    for (std::vector<Node>& nodes : d_sepsets) {
      std::ranges::sample(AllNodes(graph), std::back_inserter(nodes), 2 + random() % 3, random);
    }
    ASSERT_EQ(ForcedEdges(graph, d_sepsets), ForcedEdgesByPaths(graph, d_sepsets)) << trial;
  }
}

}  // namespace
}  // namespace sepset
