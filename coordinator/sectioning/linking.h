// Finds the hypertree of subnets that share variables by name.
#pragma once

#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/topology/system.h"

namespace sepset {

// The names of all the variables in one agent's subnet.
struct AgentVariables {
  std::string agent;
  std::vector<std::string> variables;
};

// Links that form a tree in which the agents that have any one variable are connected. If no such
// tree exists, the error shows the agents and variables that stand in the way.
absl::StatusOr<std::vector<Topology::Link>> ProposeLinks(const std::vector<AgentVariables>& agents);

}  // namespace sepset
