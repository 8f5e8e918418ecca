// A uniform table stands in for one that a neighbour supplies. If the vendor's config shares the
// variable with that neighbour and the system file does not, the stand-in would count as a prior.
#pragma once

#include <span>
#include <vector>

#include "agent/compile/table_claims.h"

namespace sepset {

// Fails, in words that only the owner may see, if such a placeholder would count and `owners:` does
// not say that it should. The exception is a part of the model that the system does not use: the
// neighbour is linked, but no shared variable is connected to the placeholder. Those placeholders
// are returned, and the rest of the model can be answered.
absl::StatusOr<std::vector<VariableId>> CheckPlaceholders(const Neighbourhood& neighbourhood,
                                                          const TableClaims& claims);

// The same check at a restart, when the model's numbers may have changed. It skips the variables
// that some link shares, which the structure's digest covers, and those in `accepted`.
absl::StatusOr<std::vector<VariableId>> RecheckPlaceholders(const Neighbourhood& neighbourhood,
                                                            std::span<const VariableId> accepted);

// Fails if `owners:` names a variable that the vendor's config shares with nobody.
absl::Status CheckOwnedNames(const Neighbourhood& neighbourhood);

// The error for a placeholder that CheckPlaceholders has found.
absl::Status UnfilledPlaceholder(const Neighbourhood& neighbourhood, VariableId variable);

// For each variable, one of `sources` that a path of arcs joins it to, or -1.
std::vector<VariableId> ConnectedSources(const Model& model, std::span<const VariableId> sources);

}  // namespace sepset
