// The edges that every triangulation with linkage trees must have.
#pragma once

#include <span>
#include <vector>

#include "common/graph/graph.h"

namespace sepset {

// A graph is eliminable in the order (N \ I, I) exactly when it is chordal and the neighbours of
// each connected component of the graph without I form a clique. Returns the least set of new
// edges that completes those cliques for every d-sepset I at once, with a < b, in ascending order.
std::vector<Edge> ForcedEdges(const Graph& graph, std::span<const std::vector<Node>> d_sepsets);

}  // namespace sepset
