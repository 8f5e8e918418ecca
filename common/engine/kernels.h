// The loops that touch every entry, compiled for each instruction set and chosen at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "common/engine/belief.h"
#include "common/engine/program.h"

namespace sepset::inference {

inline constexpr int kMaxLanes = 16;

// A table has one number for each lane in each entry: the entry is slower and the lane faster.
template <typename Number>
struct Kernels {
  // Some of a program's rows in some of its blocks, which must be whole runs of repeats.
  struct Call {
    const Program* program;
    std::array<const Number*, kMaxInputs> inputs;
    Number* output;
    size_t first_block, end_block;
    size_t first_row, end_row;
  };
  // Also gives the largest output in each lane.
  using Contract = void (*)(const Call& call, Number* maxima);

  // By the number of inputs, then by whether there are weights.
  std::array<std::array<Contract, 2>, kMaxInputs + 1> contract;
  // Adds, or maximises, each entry i into totals[groups[i]]. Null `groups` are all 0.
  void (*total)(const Number* table, size_t size, const uint32_t* groups, Number* totals);
  // Divides each entry i by totals[groups[i]], unless that is zero. `output` may be `table`.
  void (*divide)(const Number* table, size_t size, const uint32_t* groups, const Number* totals,
                 Number* output);

  void Run(const Call& call, Number* maxima) const {
    contract[call.program->inputs][call.program->weights == nullptr ? 0 : 1](call, maxima);
  }
};

// Number is double, with a power of two up to kMaxLanes as `lanes`, or Wide with one lane.
template <typename Number>
Kernels<Number> KernelsFor(int lanes, Semiring semiring);

}  // namespace sepset::inference
