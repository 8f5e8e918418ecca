// Agents inside the coordinator's own process. They run the same protocols as daemons do.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "coordinator/fleet/fleet.h"

namespace sepset {

// `system` must be local. An agent that has no entry in `models` reads its file.
absl::StatusOr<std::unique_ptr<Fleet>> StartInProcess(Topology system,
                                                      const Fleet::Options& options,
                                                      std::map<std::string, Model> models = {});

}  // namespace sepset
