// The index lists that drive the kernel.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "common/engine/scope.h"

namespace sepset::inference {

inline constexpr int kMaxInputs = 4;
// The most outputs that a kernel keeps in registers.
inline constexpr size_t kTileRows = 4;
inline constexpr size_t kTileColumns = 3;

// Calls `function` with `value`, which is from 0 to kMax, as a compile-time constant.
template <int kMax, typename Function>
void WithConstant(int value, Function function) {
  if (value == kMax) return function(std::integral_constant<int, kMax>());
  if constexpr (kMax > 0) WithConstant<kMax - 1>(value, function);
}

// A message from two inputs as a stack of matrix products, so that the kernel can keep a tile of
// outputs in registers and use each entry that it loads several times. For each block, row and
// column,
//
//   output[block + row + column] = the sum or maximum over the terms of
//                                  left[block + row + term] * right[block + column + term]
struct MatrixProgram {
  int left = 0;                   // Which of the two inputs that is.
  uint32_t repeats = 1;           // As in a Program.
  std::vector<uint32_t> blocks;   // For each, an offset in the output, the left and the right.
  std::vector<uint32_t> rows;     // For each, an offset in the output and the left.
  std::vector<uint32_t> columns;  // For each, an offset in the output and the right.
  std::vector<uint32_t> terms;    // For each, an offset in the left and the right.
};

// The same for a message whose terms are listed. Outputs in one row of a tile read the same entries
// of the left input, and those in one column the same entries of the right.
struct TileProgram {
  struct Tile {
    size_t start;  // In `offsets`.
    uint32_t terms;
    uint8_t rows;
    uint8_t columns;
  };

  int left = 0;
  std::vector<Tile> tiles;
  // For each tile its outputs, row by row. Then for each of its terms, an offset in the left for
  // each row and in the right for each column.
  std::vector<uint32_t> offsets;
};

// Computes one message. For each block and each row,
//
//   output[block + row] = the sum or maximum over the row's terms of
//       input_1[block + term] * ... * input_n[block + term] * weights[block + term]
//
// where a block and a term have an offset of their own for each table. Offsets count entries.
struct Program {
  struct Row {
    uint32_t output;
    uint32_t end;  // Its terms start where those of the row before end.
  };

  int inputs = 0;
  const double* weights = nullptr;  // Null stands for ones, and takes no offsets.
  // Blocks come in runs of this length that share their outputs and accumulate into them.
  uint32_t repeats = 1;
  std::vector<uint32_t> blocks;  // The output's offset, then width() more, for each.
  std::vector<Row> rows;         // By ascending output.
  std::vector<uint32_t> terms;   // width() offsets for each: the inputs', then the weights'.
  // A faster way to the same output, if there is one.
  std::unique_ptr<MatrixProgram> matrices;
  std::unique_ptr<TileProgram> tiles;

  int width() const { return inputs + (weights == nullptr ? 0 : 1); }
  size_t block_count() const { return blocks.size() / (width() + 1); }
  const uint32_t* block(size_t index) const { return &blocks[index * (width() + 1)]; }
  // The offsets of a row's terms.
  std::span<const uint32_t> terms_of(size_t row) const {
    const size_t begin = row == 0 ? 0 : rows[row - 1].end;
    return {terms.data() + begin * width(), terms.data() + size_t{rows[row].end} * width()};
  }
  // The first block, and the row, that compute an entry of the output.
  std::pair<size_t, size_t> Find(uint32_t output) const;
  int64_t terms_run() const { return rows.empty() ? 0 : block_count() * rows.back().end; }
  size_t bytes() const;  // Without any tiles.
};

// Visits every joint state of `variables`, as a short list of terms that many blocks repeat.
// `tables` has the scopes of the output, the inputs and, if there are any, the weights.
Program DenseProgram(const Domain& domain, const Scope& variables,
                     std::span<const std::span<const VariableId>> tables, const double* weights);

// Visits only `entries`, in one block. Each entry is an offset in each of `sides` tables and then,
// if there are weights, in those. The table at `output_side` is the output, and has `output_size`
// entries; the others are the inputs.
Program SparseProgram(std::span<const uint32_t> entries, int sides, int output_side,
                      uint32_t output_size, const double* weights);

}  // namespace sepset::inference
