// Evidence whose names have been looked up in a system's catalogue.
#pragma once

#include <utility>
#include <vector>

#include "common/model/evidence.h"
#include "library/catalogue.h"

namespace sepset {

struct ResolvedEvidence {
  std::vector<Finding> findings;  // In the catalogue's vocabulary.
  // Each at the one copy where it is entered, in the order of that copy's states.
  std::vector<std::pair<const Catalogue::Copy*, std::vector<double>>> likelihoods;
};

// Leaves out the observations whose state means "not observed".
absl::StatusOr<ResolvedEvidence> ResolveEvidence(const Catalogue& catalogue,
                                                 const Evidence& evidence);

// The position in `copy`'s states of the one that is at `state` in `other`'s, or -1 if it has none
// of that name. Agents of a sensor field that no links join have never compared their states.
int SameState(const Catalogue::Copy& copy, const Catalogue::Copy& other, int state);

}  // namespace sepset
