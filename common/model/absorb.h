// Takes findings that are known in advance out of a network's structure.
#pragma once

#include <span>

#include "common/model/evidence.h"

namespace sepset {

// Removes the arcs out of each observed variable, and keeps the rows of its children's tables that
// agree with it. Under evidence that includes `findings` every answer stays the same, and the
// junction tree is often much smaller. Under any other evidence the model is wrong.
void AbsorbFindings(std::span<const Finding> findings, Model& model);

}  // namespace sepset
