#pragma once

#include "common/graph/graph.h"
#include "common/model/model.h"

namespace sepset {

// Joins each variable to its parents, and the parents to each other. A bare graph is its own.
Graph MoralGraph(const Model& model);

}  // namespace sepset
