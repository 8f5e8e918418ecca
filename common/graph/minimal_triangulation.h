// A quick triangulation from which no fill-in can be taken away.
#pragma once

#include "common/graph/graph.h"
#include "common/graph/junction_tree.h"

namespace sepset {

// The junction tree of a minimal triangulation, found in near-linear time at bounded treewidth.
JunctionTree MinimalTriangulation(const Graph& graph);

}  // namespace sepset
