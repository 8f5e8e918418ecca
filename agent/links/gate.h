// The one check on all that crosses a link, in either direction.
#pragma once

#include "agent/links/link.h"
#include "common/base/status.h"
#include "common/rpc/transport.h"

namespace sepset {

// Walks any Peer message by reflection, so that a field added later is covered too. Admits a text
// only if its field declares a TextKind and it is of that kind, a double only if it is finite and
// not negative, and a time only if it is a date. The refusal quotes nothing from the message.
// Fields marked `bulk`, such as a belief, are skipped, since their reader checks them. Those marked
// `logarithm` may be negative.
//
// With `model`, it also checks that the names of states are the model's own. That is for outgoing
// messages only: InterfaceCheck compares a neighbour's states, and says better how they differ.
absl::Status PassGate(const Link& link, const Message& message, const Model* model = nullptr);

}  // namespace sepset
