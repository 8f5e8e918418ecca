// The decomposition of a graph at its clique minimal separators.
#pragma once

#include <vector>

#include "common/graph/graph.h"

namespace sepset {

// The maximal connected subgraphs that no clique separates. They are unique, and triangulating
// each of them triangulates the graph. Nodes and atoms are in ascending order.
std::vector<std::vector<Node>> Atoms(const Graph& graph);

}  // namespace sepset
