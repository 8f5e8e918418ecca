// How much memory a plan and its workspaces take.
#pragma once

#include <cstddef>

#include "common/engine/plan.h"

namespace sepset::inference {

// The plan itself, and one case's belief in each direction over each link.
double PlanBytes(const Plan& plan);

// The most that a Workspace grows to, with numbers of `number_bytes` each.
double WorkspaceBytes(const Plan& plan, const Placement& placement, int lanes, size_t number_bytes);

}  // namespace sepset::inference
