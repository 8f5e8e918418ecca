// A compilation in the exact mode, behind the interfaces that both modes share.
#pragma once

#include <memory>

#include "agent/inference/pending_compilation.h"

namespace sepset {

std::shared_ptr<PendingCompilation> BeginExactCompilation(
    std::shared_ptr<const Neighbourhood> neighbourhood);

// From a structure that was stored.
std::shared_ptr<BuiltCompilation> RebuildExactCompilation(Structure structure);

}  // namespace sepset
