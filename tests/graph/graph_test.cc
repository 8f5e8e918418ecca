#include "common/graph/graph.h"

#include <gtest/gtest.h>

#include <vector>

#include "tests/support/graphs.h"

namespace sepset {
namespace {

using Edges = std::vector<Edge>;

TEST(Graph, DropsLoopsAndRepeatedEdges) {
  EXPECT_EQ(Graph(4, Edges{{2, 1}, {1, 2}, {3, 3}, {3, 0}}).Edges(), (Edges{{0, 3}, {1, 2}}));
}

TEST(Graph, AddEdgesReturnsOnlyTheNewOnes) {
  Graph graph(4, Edges{{1, 2}});
  EXPECT_EQ(graph.AddEdges(Edges{{3, 1}, {2, 1}, {0, 0}, {1, 0}, {1, 3}}), (Edges{{0, 1}, {1, 3}}));
  EXPECT_EQ(graph.Edges(), (Edges{{0, 1}, {1, 2}, {1, 3}}));
}

TEST(Graph, SubgraphFollowsTheGivenOrder) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const Graph graph = RandomGraph(30, 0.6, random);
    const std::vector<Node> nodes = RandomNodes(graph, random);
    const Graph subgraph = graph.Subgraph(nodes);
    ASSERT_EQ(subgraph.size(), nodes.size());
    for (const Node a : AllNodes(subgraph)) {
      for (const Node b : AllNodes(subgraph)) {
        ASSERT_EQ(subgraph.HasEdge(a, b), graph.HasEdge(nodes[a], nodes[b]));
      }
    }
  }
}

}  // namespace
}  // namespace sepset
