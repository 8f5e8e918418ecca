// Maximum cardinality search, from Tarjan and Yannakakis, "Simple linear-time algorithms to test
// chordality of graphs, test acyclicity of hypergraphs, and selectively reduce acyclic
// hypergraphs".
#pragma once

#include <vector>

#include "common/graph/graph.h"

namespace sepset {

// Visits next a node with the most visited neighbours. If the graph is chordal, each node's
// earlier neighbours form a clique.
struct MaximumCardinalitySearch {
  explicit MaximumCardinalitySearch(const Graph& graph);

  std::vector<Node> order;
  // By node:
  std::vector<int> position;
  std::vector<Node> latest_neighbour;  // The last one visited before the node, or -1.
};

}  // namespace sepset
