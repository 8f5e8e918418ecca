// The best test to make next, from what the agent already holds.
#pragma once

#include "agent/inference/belief_state.h"
#include "common/model/vocabulary.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// A neighbour's belief does not depend on this agent's evidence, so it holds in every hypothetical
// case too. Those run apart from the live tables, and hold up no other call. Fills in the ranking.
absl::Status RankNextTests(const Subnet& subnet, const BeliefState::Knowledge& knowledge,
                           const Vocabulary& vocabulary, const v1::RankTestsRequest& request,
                           absl::Time deadline, v1::RankTestsResponse* response);

}  // namespace sepset
