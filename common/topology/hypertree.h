// What can be verified of a system without any agent.
#pragma once

#include "common/base/status.h"
#include "common/topology/system.h"

namespace sepset {

// Checks that the links form a tree, that those that carry any one variable are connected, and that
// an owner holds its variable. The links must join two different agents of the system. A sensing
// system may form any graph.
absl::Status CheckHypertree(const System& system);

}  // namespace sepset
