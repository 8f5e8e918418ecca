// Beliefs, to and from their messages.
#pragma once

#include <memory>

#include "agent/inference/subnet.h"
#include "common/engine/belief.h"
#include "sepset/v1/types.pb.h"

namespace sepset {

void WriteBelief(const Belief& belief, v1::Belief* message);

// Refuses a belief of the wrong shape or with a bad number, in words that hold no size.
absl::StatusOr<std::shared_ptr<const Belief>> ReadBelief(const Subnet& subnet, int link, int cases,
                                                         const v1::Belief& message);

}  // namespace sepset
