// What triangulation needs of a model.
#pragma once

#include <vector>

#include "common/graph/graph.h"
#include "common/model/model.h"

namespace sepset {

// Joins each variable to its parents, and the parents to each other. A bare graph is returned as it
// is. `uses_own_table` says, by variable, whether this model's table is the one that the system
// uses; where it is false, the family is left out. Empty means that all are used.
Graph MoralGraph(const Model& model, const std::vector<bool>& uses_own_table = {});

// By variable. Empty for a bare graph.
std::vector<int> StateCounts(const Model& model);

}  // namespace sepset
