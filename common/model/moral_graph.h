// What triangulation needs of a model.
#pragma once

#include <vector>

#include "common/graph/graph.h"
#include "common/model/model.h"

namespace sepset {

// Joins each variable to its parents, and the parents to each other. A bare graph is its own.
// If `table_counts` is given, the families of the variables for which it is false are left out.
Graph MoralGraph(const Model& model, const std::vector<bool>& table_counts = {});

// By variable. Empty for a bare graph.
std::vector<int> StateCounts(const Model& model);

}  // namespace sepset
