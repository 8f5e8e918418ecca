// Tells the coordinator's user what a communication found wrong with the evidence.
#pragma once

#include "coordinator/fleet/communicate.h"

namespace sepset {

// Warns, on standard error, of evidence that is left out. Fails if the evidence is impossible.
absl::Status ReportTrouble(const EvidenceTrouble& trouble);

}  // namespace sepset
