// Agents inside the coordinator's own process. They run the same protocols as daemons do.
#pragma once

#include <memory>

#include "coordinator/fleet/fleet.h"

namespace sepset {

// `system` must be local.
absl::StatusOr<std::unique_ptr<Fleet>> StartInProcess(Topology system,
                                                      const Fleet::Options& options);

}  // namespace sepset
