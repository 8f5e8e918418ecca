// Tells whether a stored compilation still holds for a model.
#pragma once

#include <string>

#include "agent/compile/structure.h"

namespace sepset {

// Of all in the model that the cooperative steps looked at: the graph, the states of the shared
// variables, which of those are placeholders, and the tied tables. The order of the file is not.
std::string StructureDigest(const Structure& structure);

// Of every name and number, in the order of the file, as release 0.1 stored it.
std::string WholeModelDigest(const Model& model);

}  // namespace sepset
