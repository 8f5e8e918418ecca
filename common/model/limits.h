// The most that the readers take. Each limit is checked before the memory is allocated.
#pragma once

#include <cstddef>

namespace sepset {

inline constexpr size_t kMaxModelBytes = size_t{1} << 30;  // After gunzip.
inline constexpr size_t kMaxVariables = 10'000'000;
inline constexpr size_t kMaxStates = 65'535;                 // Of one variable.
inline constexpr size_t kMaxParents = 1'000;                 // Of one variable.
inline constexpr size_t kMaxNameBytes = 4'096;               // Of a variable or a state.
inline constexpr size_t kMaxTableEntries = size_t{1} << 27;  // Of all of a model's tables together.
inline constexpr int kMaxNesting = 2'000;                    // Of brackets in a NET file.

// A file of cases may be of any length.
inline constexpr size_t kMaxCaseBytes = size_t{64} << 20;  // Of one row.
inline constexpr int kMaxTitleRows = 20;                   // Above the header, blank lines apart.

}  // namespace sepset
