// Owner.Watch, on top of Owner.Query.
#pragma once

#include "agent/daemon/changes.h"
#include "common/rpc/router.h"

namespace sepset {

// Sends the answer that `agent` gives now, and then each one that differs in more than the time of
// the last communication and the ages. Returns when the client goes or `changes` is closed.
absl::Status ServeWatch(const Router& agent, const Changes& changes, const CallContext& context,
                        ServerStream& stream);

}  // namespace sepset
