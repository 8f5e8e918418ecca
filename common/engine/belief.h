// The message that crosses a link.
#pragma once

#include <cstdint>
#include <vector>

namespace sepset {

enum class Semiring { kSum, kMax };

// For each of some cases, a function of a link's d-sepset: the sum (or maximum), over every other
// variable on the sender's side, of that side's tables times its evidence. It is the product of one
// table for each linkage: the root's marginal, and each other's marginal divided by that of its
// separator. This form is unique, so it tells nothing of how the function came about.
struct Belief {
  int cases = 0;
  // The function has been divided by its own sum (or maximum), and its `scales` are zero.
  // Posteriors come out the same, but the probability of the sending side's evidence is gone.
  bool normalised = false;
  // A bit for each entry of each linkage's table, lowest bit first; clear if the entry is zero in
  // every case. Entries go linkage by linkage, with a linkage's first variable slowest. Empty when
  // all entries are listed.
  std::vector<uint8_t> support;
  // The listed entries. Cases come in groups of kBeliefGroup (the last may be smaller); within a
  // group the entry is slower and the case faster, as in the engine's vector lanes.
  std::vector<double> values;
  // For each case, the power of two that the product of its tables is multiplied by.
  std::vector<int64_t> scales;
  // A further power of two for each of `values`. Empty unless doubles cannot span the range.
  std::vector<int64_t> exponents;

  friend bool operator==(const Belief&, const Belief&) = default;
};

inline constexpr int kBeliefGroup = 8;

}  // namespace sepset
