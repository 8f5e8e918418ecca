// Finds the hypertree of subnets that share variables by name.
#pragma once

#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/topology/system.h"

namespace sepset {

struct Holding {
  std::string agent;
  std::vector<std::string> variables;
};

// Links that form a tree and carry each name between all its holders. If no such tree exists, the
// error shows the agents and variables that stand in the way.
absl::StatusOr<std::vector<Topology::Link>> ProposeLinks(const std::vector<Holding>& holdings);

}  // namespace sepset
