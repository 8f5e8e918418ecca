#pragma once

#include "agent/state/state.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// The model and its latest compilation, for the owner alone.
v1::DescribeResponse DescribeAgent(AgentState& agent, bool with_structure);

}  // namespace sepset
