// The most that the readers take; see docs/limits.md. Each limit is checked before the memory is
// allocated, and is low enough for input beyond it to be refused within 1 GB.
#pragma once

#include <cstddef>

#include "common/base/status.h"

namespace sepset {

inline constexpr size_t kMaxModelBytes = size_t{256} << 20;  // After gunzip.
inline constexpr size_t kMaxVariables = 1'000'000;
inline constexpr size_t kMaxStates = 65'535;                 // Of one variable.
inline constexpr size_t kMaxParents = 1'000;                 // Of one variable.
inline constexpr size_t kMaxNameBytes = 4'096;               // Of a variable or a state.
inline constexpr size_t kMaxTableEntries = size_t{1} << 26;  // Of all of a model's tables together.
inline constexpr int kMaxNesting = 2'000;                    // Of brackets in a NET file.

// A file of cases, or a feed, may be of any length.
inline constexpr size_t kMaxLineBytes = size_t{16} << 20;
inline constexpr size_t kMaxColumns = 1 << 20;
inline constexpr int kMaxTitleRows = 20;  // Non-blank rows above the header.

inline absl::Status LineTooLong() {
  return ResourceExhausted("the line is over the limit of {} MiB", kMaxLineBytes >> 20);
}

}  // namespace sepset
