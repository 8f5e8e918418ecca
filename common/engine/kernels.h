// The loops that touch every entry, compiled for each instruction set and chosen at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/engine/belief.h"
#include "common/engine/program.h"
#include "common/engine/wide.h"

namespace sepset::inference {

inline constexpr int kMaxLanes = 16;
inline constexpr int kMaxWideLanes = kMaxLanes / 2;

// A table has one number for each lane in each entry: the entry is slower and the lane faster.
template <typename Number>
struct Kernels {
  // A call computes one of `parts` shares of the output, which are about equal and do not overlap.
  struct Call {
    const Program* program;
    std::array<const Number*, kMaxInputs> inputs;
    Number* output;
    size_t part = 0;
    size_t parts = 1;
  };
  // Also gives the largest output in each lane.
  using Contract = void (*)(const Call& call, Number* maxima);

  // By the number of inputs, then by whether there are weights.
  std::array<std::array<Contract, 2>, kMaxInputs + 1> contract;
  Contract multiply_matrices;
  Contract multiply_tiles;
  // Sets `scales` to the sum of `count` others. Returns whether a lane's maximum has drifted so far
  // from 1 that its table should be rescaled.
  bool (*combine_scales)(const int64_t* const* others, int count, const Number* maxima,
                         int64_t* scales);
  // Adds, or maximises, each entry i into totals[groups[i]]. Null `groups` are all 0.
  void (*total)(const Number* table, size_t size, const uint32_t* groups, Number* totals);
  // Divides each entry i by totals[groups[i]], unless that is zero. `output` may be `table`.
  void (*divide)(const Number* table, size_t size, const uint32_t* groups, const Number* totals,
                 Number* output);
  // Normalises the product of two tables. The first `cases` lanes go to `output`, `stride` apart.
  void (*posterior)(const Number* a, const Number* b, size_t size, size_t cases, size_t stride,
                    double* output);

  void Run(const Call& call, Number* maxima) const {
    const Program& program = *call.program;
    if (program.matrices != nullptr && multiply_matrices != nullptr) {
      return multiply_matrices(call, maxima);
    }
    if (program.tiles != nullptr && multiply_tiles != nullptr) return multiply_tiles(call, maxima);
    contract[program.inputs][program.weights == nullptr ? 0 : 1](call, maxima);
  }
};

struct InstructionSet {
  int64_t target;  // Highway's number for it.
  Kernels<double> (*doubles)(int lanes, Semiring semiring);
  Kernels<Wide> (*wides)(int lanes, Semiring semiring);
};

// Those that this processor has. The first is the fastest, and is used; only tests reorder them.
std::vector<InstructionSet>& InstructionSets();

// Number is double or Wide, and `lanes` a power of two.
template <typename Number>
Kernels<Number> KernelsFor(int lanes, Semiring semiring);

}  // namespace sepset::inference
