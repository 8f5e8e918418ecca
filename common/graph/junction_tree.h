// Junction trees of chordal graphs, and the linkage trees of their d-sepsets.
#pragma once

#include <span>
#include <vector>

#include "common/graph/graph.h"

namespace sepset {

// The maximal cliques of a chordal graph, joined so that those that hold any one node are
// connected. Unconnected parts of the graph are joined by empty separators. Clique 0 is the root,
// and every clique comes after its parent.
struct JunctionTree {
  struct Clique {
    std::vector<Node> nodes;
    std::vector<Node> separator;  // The nodes shared with the parent.
    int parent = -1;
  };
  std::vector<Clique> cliques;
};

// `graph` must be chordal. Nodes and separators are in ascending order.
JunctionTree BuildJunctionTree(const Graph& graph);

// The linkage tree of Xiang's Definition 6, whose cliques are the linkages. It depends only on the
// subgraph that `d_sepset` spans and on the order of `d_sepset`, which nodes and separators follow,
// so the two ends of a link build the same tree.
JunctionTree BuildLinkageTree(const Graph& graph, std::span<const Node> d_sepset);

// The sum over the cliques of the product of their state counts. A double, as it may exceed 2^64.
double TableEntries(const JunctionTree& tree, std::span<const int> state_counts);

}  // namespace sepset
