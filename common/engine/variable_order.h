// The order of the variables within the engine's tables.
#pragma once

#include <vector>

#include "common/engine/engine.h"

namespace sepset::inference {

// Numbers the variables by the entries of the cliques that hold them, most first. Tables list lower
// numbers more slowly, so a variable that a step merely carries through cuts all of the step's
// tables into contiguous slices, each of which can stay in the cache.
std::vector<VariableId> NumbersByReach(const Problem& problem);

// The same problem, in which variable v is numbers[v]. Its factors and beliefs keep their layout.
Problem Renumber(Problem problem, std::span<const VariableId> numbers);

}  // namespace sepset::inference
