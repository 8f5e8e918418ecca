#include "common/graph/junction_tree.h"

#include <algorithm>

#include "common/graph/maximum_cardinality.h"

namespace sepset {

// Follows Blair and Peyton, "An introduction to chordal graphs and clique trees".
JunctionTree BuildJunctionTree(const Graph& graph) {
  const MaximumCardinalitySearch search(graph);
  JunctionTree tree;
  std::vector<int> home(graph.size());
  std::vector<Node> earlier;
  for (const Node node : search.order) {
    earlier.clear();
    for (const Node neighbour : graph.neighbours(node)) {
      if (search.position[neighbour] < search.position[node]) earlier.push_back(neighbour);
    }
    if (tree.cliques.empty()) {
      tree.cliques.emplace_back();
    } else if (earlier.size() < tree.cliques.back().nodes.size()) {
      const int parent = earlier.empty() ? 0 : home[search.latest_neighbour[node]];
      tree.cliques.push_back({.nodes = earlier, .separator = earlier, .parent = parent});
    }
    tree.cliques.back().nodes.push_back(node);
    home[node] = static_cast<int>(tree.cliques.size()) - 1;
  }
  for (JunctionTree::Clique& clique : tree.cliques) std::ranges::sort(clique.nodes);
  return tree;
}

JunctionTree BuildLinkageTree(const Graph& graph, std::span<const Node> d_sepset) {
  JunctionTree tree = BuildJunctionTree(graph.Subgraph(d_sepset));
  for (JunctionTree::Clique& linkage : tree.cliques) {
    for (Node& node : linkage.nodes) node = d_sepset[node];
    for (Node& node : linkage.separator) node = d_sepset[node];
  }
  return tree;
}

double TableEntries(const JunctionTree& tree, std::span<const int> state_counts) {
  double total = 0;
  for (const JunctionTree::Clique& clique : tree.cliques) {
    double entries = 1;
    for (const Node node : clique.nodes) entries *= state_counts[node];
    total += entries;
  }
  return total;
}

}  // namespace sepset
