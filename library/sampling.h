// Exact samples from a system's joint posterior.
#pragma once

#include "library/system_impl.h"

namespace sepset {

// See System::Sample.
absl::StatusOr<CaseTable> SampleCases(const System::Impl& system, size_t cases, uint64_t seed,
                                      const Query& query);

}  // namespace sepset
