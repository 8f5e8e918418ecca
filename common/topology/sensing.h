// The `sensing` section of the system file, and whose data it lets over each link.
#pragma once

#include <vector>

#include "common/topology/system.h"
#include "common/topology/yaml.h"

namespace sepset {

// `system` must have its agents. What depends on the links is left to PlanFlows.
absl::StatusOr<System::Sensing> ReadSensing(const Yaml& yaml, const System& system);

// The agents, by their place in the system, whose data may cross one link.
struct Flow {
  std::vector<int> from_a;
  std::vector<int> from_b;
};

// One for each link. Fails if fixed filters could count data twice, or if a filter or `listens`
// names data that cannot get there.
absl::StatusOr<std::vector<Flow>> PlanFlows(const System& system);

}  // namespace sepset
