// Turns a model into the problem that an engine is compiled from.
#pragma once

#include <vector>

#include "common/engine/engine.h"
#include "common/model/model.h"

namespace sepset {

// The result has no links, and points into the tables of `model`. If `uses_own_table` is given, the
// tables of the variables for which it is false are left out. Each other variable's family must lie
// within a clique of `junction_tree`.
Problem ProblemOf(const Model& model, JunctionTree junction_tree,
                  const std::vector<bool>& uses_own_table = {});

}  // namespace sepset
