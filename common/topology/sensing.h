// The `sensing` section of the system file.
#pragma once

#include <set>
#include <string>

#include "common/topology/system.h"
#include "common/topology/yaml.h"

namespace sepset {

// What depends on the links is left to CheckFlows.
absl::StatusOr<Topology::Sensing> ReadSensing(const Yaml& yaml,
                                              const std::set<std::string>& agents);

}  // namespace sepset
