#include "common/graph/junction_tree.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <vector>

#include "common/graph/elimination.h"
#include "tests/support/graphs.h"

namespace sepset {
namespace {

using Sets = std::multiset<std::set<Node>>;

Sets CliquesOf(const JunctionTree& tree) {
  Sets sets;
  for (const auto& clique : tree.cliques) sets.emplace(clique.nodes.begin(), clique.nodes.end());
  return sets;
}

// Each separator is all that a clique shares with earlier ones, and lies in the parent.
void ExpectRunningIntersection(const JunctionTree& tree) {
  std::set<Node> seen;
  for (int i = 0; i < std::ssize(tree.cliques); ++i) {
    const JunctionTree::Clique& clique = tree.cliques[i];
    ASSERT_LT(clique.parent, i);
    ASSERT_EQ(clique.parent < 0, i == 0);
    std::vector<Node> shared = clique.nodes;
    std::erase_if(shared, [&](Node node) { return !seen.contains(node); });
    EXPECT_EQ(clique.separator, shared);
    for (const Node node : shared) {
      EXPECT_EQ(std::ranges::count(tree.cliques[clique.parent].nodes, node), 1);
    }
    seen.insert(clique.nodes.begin(), clique.nodes.end());
  }
}

Sets MaximalCliques(const Graph& graph) {
  Sets sets;
  for (const std::vector<Node>& nodes :
       MaximalSets(graph, [&](const std::vector<Node>& set) { return graph.IsClique(set); })) {
    sets.emplace(nodes.begin(), nodes.end());
  }
  return sets;
}

// Xiang's Definition 6. In a junction tree, a subset of any clique is a subset of an adjacent one.
Sets LinkagesByDefinition(const JunctionTree& tree, const std::vector<Node>& d_sepset) {
  const Sets start = CliquesOf(tree);
  std::vector<std::set<Node>> cliques(start.begin(), start.end());
  const auto removable = [&](Node node) {
    const auto holds = [&](const std::set<Node>& clique) { return clique.contains(node); };
    return std::ranges::count(d_sepset, node) == 0 && std::ranges::count_if(cliques, holds) == 1;
  };
  for (size_t i = 0; i < cliques.size();) {
    const auto node = std::ranges::find_if(cliques[i], removable);
    if (node == cliques[i].end()) {
      ++i;
      continue;
    }
    cliques[i].erase(node);
    const auto covers = [&](const auto& other) { return std::ranges::includes(other, cliques[i]); };
    if (cliques[i].empty() || std::ranges::count_if(cliques, covers) > 1) {
      cliques.erase(cliques.begin() + i);
    }
    i = 0;
  }
  return {cliques.begin(), cliques.end()};
}

TEST(JunctionTree, JoinsTheMaximalCliques) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Graph graph = RandomGraph(trial % 11, 0.3, random);
    graph.AddEdges(LeastFillIns(graph, RandomNodes(graph, random)));
    const JunctionTree tree = BuildJunctionTree(graph);
    ASSERT_EQ(CliquesOf(tree), MaximalCliques(graph)) << trial;
    ExpectRunningIntersection(tree);
    for (const auto& clique : tree.cliques) EXPECT_TRUE(std::ranges::is_sorted(clique.nodes));
  }
}

TEST(JunctionTree, CountsTableEntries) {
  const Graph path(4, std::vector<Edge>{{0, 1}, {1, 2}});
  EXPECT_EQ(TableEntries(BuildJunctionTree(path), std::vector{2, 3, 5, 7}), 6 + 15 + 7);
}

TEST(LinkageTree, HasTheLinkagesOfDefinition6InTheOrderOfTheDSepset) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 400; ++trial) {
    Graph graph = RandomGraph(trial % 18, 0.2, random);
    const std::vector<Node> d_sepset = RandomNodes(graph, random);
    graph.AddEdges(LeastFillIns(graph, d_sepset));
    const JunctionTree tree = BuildLinkageTree(graph, d_sepset);
    ASSERT_EQ(CliquesOf(tree), LinkagesByDefinition(BuildJunctionTree(graph), d_sepset)) << trial;
    ExpectRunningIntersection(tree);
    for (const auto& linkage : tree.cliques) {
      EXPECT_TRUE(std::ranges::is_sorted(
          linkage.nodes, {}, [&](Node node) { return std::ranges::find(d_sepset, node); }));
    }
  }
}

}  // namespace
}  // namespace sepset
