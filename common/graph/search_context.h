// What the parts of one triangulation search share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

namespace sepset {

// Random choices and a clock that are the same on every machine. The standard fixes the
// generator's numbers, but not those of its distributions.
class SearchContext {
 public:
  // In [0, limit).
  int Below(size_t limit) { return static_cast<int>((generator_() >> 32) * limit >> 32); }
  // In [0, 1).
  double Fraction() { return static_cast<double>(generator_() >> 11) * 0x1p-53; }

  // A step is about a nanosecond's work.
  void Spend(int64_t steps) { steps_ += steps; }
  double steps() const { return static_cast<double>(steps_); }

 private:
  // Knuth's MMIX generator, whose high bits are good.
  std::linear_congruential_engine<uint64_t, 6364136223846793005U, 1442695040888963407U, 0>
      generator_;
  int64_t steps_ = 0;
};

}  // namespace sepset
