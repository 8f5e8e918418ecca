#include "common/graph/elimination.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "tests/support/graphs.h"

namespace sepset {
namespace {

std::vector<Edge> MissingEdges(const Graph& graph, Node node, const std::vector<Node>& remaining) {
  std::vector<Edge> missing;
  for (const Node a : remaining) {
    for (const Node b : remaining) {
      if (a < b && graph.HasEdge(node, a) && graph.HasEdge(node, b) && !graph.HasEdge(a, b)) {
        missing.push_back({a, b});
      }
    }
  }
  return missing;
}

std::vector<Edge> LeastFillInsByRecounting(const Graph& graph, const std::vector<Node>& last) {
  Graph filled = graph;
  for (std::vector<Node> remaining = AllNodes(graph); !remaining.empty();) {
    const Node next = std::ranges::min(remaining, {}, [&](Node node) {
      return std::pair(std::ranges::count(last, node),
                       MissingEdges(filled, node, remaining).size());
    });
    filled.AddEdges(MissingEdges(filled, next, remaining));
    std::erase(remaining, next);
  }
  return Graph(graph).AddEdges(filled.Edges());
}

TEST(LeastFillIns, MatchesRecountingAndIsEmptyExactlyWhenEliminable) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 400; ++trial) {
    const Graph graph = RandomGraph(trial % 14, 0.3, random);
    const std::vector<Node> last = RandomNodes(graph, random);
    const std::vector<Edge> fill_ins = LeastFillIns(graph, last);
    ASSERT_EQ(fill_ins, LeastFillInsByRecounting(graph, last)) << trial;
    ASSERT_EQ(fill_ins.empty(), IsEliminable(graph, {last})) << trial;
    const Graph filled = WithEdges(graph, fill_ins);
    ASSERT_TRUE(IsEliminable(filled, {last})) << trial;
    ASSERT_TRUE(LeastFillIns(filled, last).empty()) << trial;
  }
}

TEST(LeastFillSeries, MatchesEliminatingTheWholeGraphEachTime) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 300; ++trial) {
    Graph graph = RandomGraph(40, 0.05, random);
    std::vector<std::vector<Node>> lasts(trial % 20);
    for (std::vector<Node>& last : lasts) {
      std::ranges::sample(AllNodes(graph), std::back_inserter(last), 2 + random() % 2, random);
    }
    LeastFillSeries series(graph, lasts);
    for (int index = 0; index < lasts.size(); ++index) {
      if (random() % 4 > 0) {
        const std::vector<Edge> fill_ins = series.FillIns(index);
        ASSERT_EQ(fill_ins, LeastFillIns(graph, lasts[index])) << trial;
        graph.AddEdges(fill_ins);
      }
      if (random() % 2 > 0) graph.AddEdges(std::vector<Edge>{{lasts[index][0], lasts[index][1]}});
    }
  }
}

TEST(IsChordal, MatchesElimination) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 3000; ++trial) {
    const Graph graph = RandomGraph(trial % 11, 0.1 * (1 + trial % 9), random);
    ASSERT_EQ(IsChordal(graph), IsEliminable(graph)) << trial;
  }
}

}  // namespace
}  // namespace sepset
