// A compilation for sensor interpretation, behind the interfaces that both modes share.
#pragma once

#include <memory>

#include "agent/inference/pending_compilation.h"

namespace sepset {

// Comparing priors takes the engine, so it is compiled at once. Only the owner may see why that
// fails.
absl::StatusOr<std::shared_ptr<PendingCompilation>> BeginSensingCompilation(
    std::shared_ptr<const Neighbourhood> neighbourhood, const std::stop_token& stop);

// From a structure that was stored.
std::shared_ptr<BuiltCompilation> RebuildSensingCompilation(Structure structure);

}  // namespace sepset
