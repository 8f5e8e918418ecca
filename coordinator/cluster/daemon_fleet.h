// Reaches a system's agents over gRPC.
#pragma once

#include <memory>

#include "coordinator/fleet/fleet.h"

namespace sepset {

// Starts throwaway agents for a local system, which end with the fleet, and connects to any
// other. A system of one model always runs inside this process.
absl::StatusOr<std::unique_ptr<Fleet>> StartFleet(Topology system, const Fleet::Options& options);
// Connects to running agents: the vendors' own, or those that `sepset up` started.
absl::StatusOr<std::unique_ptr<Fleet>> AttachFleet(Topology system, const Fleet::Options& options);

}  // namespace sepset
