// The best test to make next, from what the agent already holds.
#pragma once

#include "agent/inference/belief_state.h"
#include "common/model/vocabulary.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// A neighbour's belief does not depend on this agent's evidence, so it holds in every hypothetical
// case too. The cases run in a session of their own, so they hold up no other call. Fills in the
// ranking.
absl::Status RankNextTests(const Subnet& subnet, const BeliefState::Snapshot& snapshot,
                           const Vocabulary& vocabulary, const v1::RankTestsRequest& request,
                           const CallContext& context, v1::RankTestsResponse* response);

}  // namespace sepset
