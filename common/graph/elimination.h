// Node elimination, as in Xiang, "Cooperative triangulation in MSBNs without revealing subnet
// structures".
#pragma once

#include <span>
#include <vector>

#include "common/graph/graph.h"

namespace sepset {

// The fill-ins of eliminating in the order (N \ last, last), always taking the node that needs the
// fewest, and the lowest of equals. There are none exactly when the graph is eliminable in that
// order. Edges have a < b and are in ascending order.
std::vector<Edge> LeastFillIns(const Graph& graph, std::span<const Node> last);

// Takes linear time.
bool IsChordal(const Graph& graph);

}  // namespace sepset
