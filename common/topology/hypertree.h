// What can be verified of a system without any agent.
#pragma once

#include "common/base/status.h"
#include "common/topology/system.h"

namespace sepset {

// Checks that the links form a tree, and that those that carry any one variable are connected. The
// links must join agents of the system. A sensing system may form any graph.
absl::Status CheckHypertree(const Topology& system);

}  // namespace sepset
