#include "common/graph/triangulation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <stop_token>
#include <vector>

#include "common/graph/atoms.h"
#include "common/graph/elimination.h"
#include "common/graph/junction_tree.h"
#include "common/graph/local_search.h"
#include "common/graph/minimal_triangulation.h"
#include "tests/support/graphs.h"

namespace sepset {
namespace {

std::vector<int> RandomStateCounts(const Graph& graph, int least, std::mt19937& random) {
  std::vector<int> counts(graph.size());
  for (int& count : counts) count = least + static_cast<int>(random() % 5);
  return counts;
}

double Entries(const Graph& graph, const std::vector<Edge>& fill_ins,
               const std::vector<int>& counts) {
  return TableEntries(BuildJunctionTree(WithEdges(graph, fill_ins)), counts);
}

Graph Grid(int rows, int columns) {
  std::vector<Edge> edges;
  for (Node node = 0; node < rows * columns; ++node) {
    if (node % columns > 0) edges.push_back({node - 1, node});
    if (node >= columns) edges.push_back({node - columns, node});
  }
  return Graph(rows * columns, edges);
}

// Every set of missing edges that makes the graph chordal.
std::vector<std::vector<Edge>> AllTriangulations(const Graph& graph) {
  std::vector<Edge> missing;
  for (const Node a : AllNodes(graph)) {
    for (Node b = a + 1; b < graph.size(); ++b) {
      if (!graph.HasEdge(a, b)) missing.push_back({a, b});
    }
  }
  std::vector<std::vector<Edge>> triangulations;
  for (unsigned mask = 0; mask < 1U << missing.size(); ++mask) {
    std::vector<Edge> fill_ins;
    for (const int i : NodesOf(mask)) fill_ins.push_back(missing[i]);
    if (IsChordal(WithEdges(graph, fill_ins))) triangulations.push_back(fill_ins);
  }
  return triangulations;
}

TEST(Triangulate, IsOptimalOnTinyGraphs) {
  std::mt19937 random(1);
  for (int tested = 0; tested < 60;) {
    const Graph graph = RandomGraph(7, 0.5, random);
    if (IsChordal(graph) || graph.Edges().size() < 9) continue;
    ++tested;
    const std::vector<int> counts = RandomStateCounts(graph, 2, random);
    const auto size = [](const std::vector<Edge>& edges) { return edges.size(); };
    const auto entries = [&](const std::vector<Edge>& edges) {
      return Entries(graph, edges, counts);
    };
    const auto all = AllTriangulations(graph);
    EXPECT_EQ(size(Triangulate(graph, {})), size(std::ranges::min(all, {}, size)));
    EXPECT_EQ(entries(Triangulate(graph, {counts})), entries(std::ranges::min(all, {}, entries)));
  }
}

TEST(Triangulate, RepeatablyAddsEdgesInsideAtomsOnly) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 200; ++trial) {
    const Graph graph = RandomMoralGraph(trial % 67, 2, 3 + trial % 7, random);
    const std::vector<int> counts = RandomStateCounts(graph, 1, random);
    const SearchOptions options[] = {{}, {counts}, {counts, 0}, {counts, 1000}};
    const std::vector<Edge> fill_ins = Triangulate(graph, options[trial % 4]);
    ASSERT_EQ(Triangulate(graph, options[trial % 4]), fill_ins) << trial;

    Graph filled = graph;
    ASSERT_EQ(filled.AddEdges(fill_ins), fill_ins) << trial;
    ASSERT_TRUE(IsEliminable(filled)) << trial;
    ASSERT_TRUE(Triangulate(filled, options[trial % 4]).empty()) << trial;
    const std::vector<std::vector<Node>> atoms = Atoms(graph);
    for (const Edge edge : fill_ins) {
      ASSERT_TRUE(std::ranges::any_of(atoms, [&](const std::vector<Node>& atom) {
        return std::ranges::includes(atom, std::vector{edge.a, edge.b});
      })) << trial;
    }
  }
}

TEST(Triangulate, BeatsGreedyEliminationOnAGrid) {
  const Graph grid = Grid(9, 9);
  const std::vector<int> counts(grid.size(), 3);
  const std::vector<Edge> greedy = LeastFillIns(grid, {});
  EXPECT_LT(Triangulate(grid, {}).size(), greedy.size());
  EXPECT_LT(Entries(grid, Triangulate(grid, {counts}), counts), Entries(grid, greedy, counts) / 2);
}

TEST(Triangulate, TakesLongAndHopelessGraphs) {
  for (const Graph& graph : {Grid(10'000, 3), Grid(80, 80)}) {
    const std::vector<int> counts(graph.size(), graph.size() > 10'000 ? 2 : 1000);
    EXPECT_TRUE(IsChordal(WithEdges(graph, Triangulate(graph, {counts, 1}))));
  }
}

TEST(LocalSearch, KeepsItsCostTrueAndNeverRaisesIt) {
  std::mt19937 random(3);
  const Graph graph = Grid(30, 5);
  for (const std::vector<int>& counts : {std::vector<int>(), RandomStateCounts(graph, 2, random)}) {
    SearchContext context;
    LocalSearch search(graph, counts, MinimalTriangulation(graph), context);
    for (int move = 0; move < 1000; ++move) {
      const double before = search.cost();
      search.Move();
      ASSERT_LE(search.cost(), before);
      const Graph chordal = search.ChordalGraph();
      ASSERT_TRUE(IsChordal(chordal));
      // A piece may leave a clique that is not maximal, and counts it until a later move.
      ASSERT_GE(search.cost(), Cost(BuildJunctionTree(chordal), counts));
    }
    EXPECT_EQ(search.cost(), Cost(BuildJunctionTree(search.ChordalGraph()), counts));
  }
}

TEST(Triangulate, ASearchThatIsStoppedStillGivesATriangulation) {
  const Graph grid = Grid(9, 9);
  std::stop_source source;
  source.request_stop();
  const std::vector<Edge> fill_ins = Triangulate(grid, {.stop = source.get_token()});
  EXPECT_TRUE(IsChordal(WithEdges(grid, fill_ins)));
  EXPECT_GT(fill_ins.size(), Triangulate(grid, {}).size());
}

}  // namespace
}  // namespace sepset
