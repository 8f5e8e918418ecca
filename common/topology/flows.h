// Whose data a sensing system lets over each link.
#pragma once

#include <vector>

#include "common/topology/system.h"

namespace sepset {

// The agents, by their place in the system, whose data may cross one link.
struct Flow {
  std::vector<int> from_a;
  std::vector<int> from_b;
};

// One for each link. Fails if fixed filters could count data twice, or if a filter or `listens`
// names data that cannot get there.
absl::StatusOr<std::vector<Flow>> PlanFlows(const Topology& system);

// Fails as PlanFlows would, but takes no time where no agent has a filter.
absl::Status CheckFlows(const Topology& system);

}  // namespace sepset
