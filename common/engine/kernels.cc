#include "common/engine/kernels.h"

#include <algorithm>
#include <bit>
#include <type_traits>
#include <utility>

// Vectors without a fixed size cannot be array elements. The x86 targets left out would lengthen
// the build for processors that are rare. The bits below HWY_AVX3 are the later kinds of AVX-512,
// of which each release of Highway has more.
#define HWY_DISABLED_TARGETS                                                          \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | \
   (HWY_AVX3 - 1))
// Highway includes this file again for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "common/engine/entries-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sepset::inference::HWY_NAMESPACE {
namespace {

// The blocks and rows of a call's part. It divides the runs of blocks or the rows, whichever are
// more.
struct Share {
  HWY_INLINE Share(size_t blocks, size_t repeats, size_t rows, size_t part, size_t parts)
      : end_block(blocks), end_row(rows) {
    if (parts == 1) return;
    if (const size_t runs = blocks / repeats; runs >= rows) {
      first_block = runs * part / parts * repeats;
      end_block = runs * (part + 1) / parts * repeats;
    } else {
      first_row = rows * part / parts;
      end_row = rows * (part + 1) / parts;
    }
  }

  size_t first_block = 0, end_block;
  size_t first_row = 0, end_row;
};

template <typename Entry, Semiring kSemiring, int kInputs, bool kWeighted>
void Contract(const typename Kernels<typename Entry::Number>::Call& call,
              typename Entry::Number* maxima) {
  using Number = typename Entry::Number;
  constexpr size_t kLanes = Entry::kLanes;
  constexpr size_t kWidth = kInputs + (kWeighted ? 1 : 0);
  const Program& program = *call.program;
  const uint32_t* const terms = program.terms.data();
  const Share share(program.blocks.size() / (kWidth + 1), program.repeats, program.rows.size(),
                    call.part, call.parts);
  const Program::Row* const first_row = program.rows.data() + share.first_row;
  const Program::Row* const end_row = program.rows.data() + share.end_row;
  const uint32_t* const first_term =
      terms + (share.first_row == 0 ? 0 : first_row[-1].end * kWidth);
  const Entry zero = Entry::Of(0);
  const Entry one = Entry::Of(1);
  Entry largest = zero;
  uint32_t repeat = 0;
  for (size_t index = share.first_block; index < share.end_block; ++index) {
    const uint32_t* const block = program.blocks.data() + index * (kWidth + 1);
    Number* const output = call.output + block[0] * kLanes;
    const Number* inputs[kMaxInputs];
    SEPSET_UNROLLED(int i = 0; i < kInputs; ++i) inputs[i] = call.inputs[i] + block[i + 1] * kLanes;
    const double* const weights = kWeighted ? program.weights + block[kWidth] : nullptr;
    const uint32_t* term = first_term;
    for (const Program::Row* row = first_row; row != end_row; ++row) {
      Number* const entry = output + row->output * kLanes;
      Entry total = repeat == 0 ? zero : Entry::Load(entry);
      for (const uint32_t* const end = terms + row->end * kWidth; term != end; term += kWidth) {
        Entry product = kWeighted ? Entry::Of(weights[term[kInputs]]) : one;
        SEPSET_UNROLLED(int i = 0; i < kInputs - 1; ++i) {
          product.Multiply(Entry::Load(inputs[i] + term[i] * kLanes));
        }
        if constexpr (kInputs == 0) {
          Accumulate<kSemiring>(total, product, one);
        } else {
          Accumulate<kSemiring>(total, product,
                                Entry::Load(inputs[kInputs - 1] + term[kInputs - 1] * kLanes));
        }
      }
      total.Store(entry);
      largest.Maximise(total);
    }
    if (++repeat == program.repeats) repeat = 0;
  }
  largest.Store(maxima);
}

// The tables of a call, or of one block of a MatrixProgram.
struct Operands {
  int shift;  // Turns entries into doubles.
  const double* left;
  const double* right;
  double* output;
  bool accumulates;
  double* maxima;
};

// Where a tile of a MatrixProgram has its operands and outputs.
struct MatrixTile {
  size_t terms() const { return program.terms.size() / 2; }
  size_t row(size_t i) const { return rows[2 * i + 1]; }
  size_t column(size_t j) const { return columns[2 * j + 1]; }
  size_t left(size_t term, size_t /*i*/) const { return program.terms[2 * term]; }
  size_t right(size_t term, size_t /*j*/) const { return program.terms[2 * term + 1]; }
  size_t output(size_t i, size_t j) const { return rows[2 * i] + columns[2 * j]; }

  const MatrixProgram& program;
  const uint32_t* rows;
  const uint32_t* columns;
};

// The same for a tile of a TileProgram.
template <size_t kRows, size_t kColumns>
struct ListedTile {
  size_t terms() const { return term_count; }
  static size_t row(size_t /*i*/) { return 0; }
  static size_t column(size_t /*j*/) { return 0; }
  size_t left(size_t term, size_t i) const {
    return offsets[kRows * kColumns + term * (kRows + kColumns) + i];
  }
  size_t right(size_t term, size_t j) const { return left(term, kRows + j); }
  size_t output(size_t i, size_t j) const { return offsets[i * kColumns + j]; }

  const uint32_t* offsets;
  size_t term_count;
};

// As many lanes at a time as let the tile's outputs stay in registers.
template <typename Entry>
using TileVector = std::conditional_t<(Entry::kStride < 8), Doubles<Entry::kStride>, Entry>;

template <typename Vector, Semiring kSemiring, size_t kRows, size_t kColumns, typename Tile>
HWY_INLINE void MultiplyTile(const Operands& operands, const Tile tile) {
  const int shift = operands.shift;
  for (size_t lane = 0; lane < size_t{1} << shift; lane += Vector::kLanes) {
    double* const output = operands.output + lane;
    const double* lefts[kRows];
    const double* rights[kColumns];
    Vector totals[kRows][kColumns];
    SEPSET_UNROLLED(size_t i = 0; i < kRows; ++i) {
      lefts[i] = operands.left + (tile.row(i) << shift) + lane;
      SEPSET_UNROLLED(size_t j = 0; j < kColumns; ++j) {
        rights[j] = operands.right + (tile.column(j) << shift) + lane;
        totals[i][j] = operands.accumulates ? Vector::Load(output + (tile.output(i, j) << shift))
                                            : Vector::Of(0);
      }
    }
    for (size_t term = 0, terms = tile.terms(); term < terms; ++term) {
      SEPSET_UNROLLED(size_t i = 0; i < kRows; ++i) {
        const Vector left = Vector::Load(lefts[i] + (tile.left(term, i) << shift));
        SEPSET_UNROLLED(size_t j = 0; j < kColumns; ++j) {
          Accumulate<kSemiring>(totals[i][j], left,
                                Vector::Load(rights[j] + (tile.right(term, j) << shift)));
        }
      }
    }
    Vector largest = Vector::Load(operands.maxima + lane);
    SEPSET_UNROLLED(size_t i = 0; i < kRows; ++i) {
      SEPSET_UNROLLED(size_t j = 0; j < kColumns; ++j) {
        totals[i][j].Store(output + (tile.output(i, j) << shift));
        largest.Maximise(totals[i][j]);
      }
    }
    largest.Store(operands.maxima + lane);
  }
}

// Every column of `count` rows, which are at most kRows.
template <typename Vector, Semiring kSemiring, size_t kRows = kTileRows>
void MultiplyRows(const Operands& operands, MatrixTile tile, size_t count) {
  if constexpr (kRows > 1) {
    if (count < kRows) return MultiplyRows<Vector, kSemiring, kRows - 1>(operands, tile, count);
  }
  size_t left_over = tile.program.columns.size() / 2;
  for (; left_over >= 3 && left_over != 4; left_over -= 3, tile.columns += 6) {
    MultiplyTile<Vector, kSemiring, kRows, 3>(operands, tile);
  }
  for (; left_over >= 2; left_over -= 2, tile.columns += 4) {
    MultiplyTile<Vector, kSemiring, kRows, 2>(operands, tile);
  }
  if (left_over == 1) MultiplyTile<Vector, kSemiring, kRows, 1>(operands, tile);
}

template <typename Entry, Semiring kSemiring>
void MultiplyMatrices(const Kernels<double>::Call& call, double* maxima) {
  constexpr size_t kLanes = Entry::kLanes;
  const MatrixProgram& program = *call.program->matrices;
  const Share share(program.blocks.size() / 3, program.repeats, program.rows.size() / 2, call.part,
                    call.parts);
  Entry::Of(0).Store(maxima);
  uint32_t repeat = 0;
  for (size_t index = share.first_block; index < share.end_block; ++index) {
    const uint32_t* const offsets = &program.blocks[3 * index];
    const Operands operands{.shift = std::countr_zero(kLanes),
                            .left = call.inputs[program.left] + offsets[1] * kLanes,
                            .right = call.inputs[1 - program.left] + offsets[2] * kLanes,
                            .output = call.output + offsets[0] * kLanes,
                            .accumulates = repeat > 0,
                            .maxima = maxima};
    for (size_t row = share.first_row; row < share.end_row; row += kTileRows) {
      MultiplyRows<TileVector<Entry>, kSemiring>(
          operands, {program, &program.rows[2 * row], program.columns.data()}, share.end_row - row);
    }
    if (++repeat == program.repeats) repeat = 0;
  }
}

template <typename Vector, Semiring kSemiring, size_t kRows, size_t kColumns>
void MultiplyListedTile(const Operands& operands, const uint32_t* offsets, size_t terms) {
  MultiplyTile<Vector, kSemiring, kRows, kColumns>(operands,
                                                   ListedTile<kRows, kColumns>{offsets, terms});
}

template <typename Entry, Semiring kSemiring>
void MultiplyTiles(const Kernels<double>::Call& call, double* maxima) {
  static constexpr auto kByShape = []<size_t... kShapes>(std::index_sequence<kShapes...>) {
    return std::array{MultiplyListedTile<TileVector<Entry>, kSemiring, kShapes / kTileColumns + 1,
                                         kShapes % kTileColumns + 1>...};
  }(std::make_index_sequence<kTileRows * kTileColumns>());
  const TileProgram& program = *call.program->tiles;
  const Operands operands{.shift = std::countr_zero(Entry::kLanes),
                          .left = call.inputs[program.left],
                          .right = call.inputs[1 - program.left],
                          .output = call.output,
                          .maxima = maxima};
  Entry::Of(0).Store(maxima);
  const size_t end = program.tiles.size() * (call.part + 1) / call.parts;
  for (size_t index = program.tiles.size() * call.part / call.parts; index < end; ++index) {
    const TileProgram::Tile& tile = program.tiles[index];
    kByShape[(tile.rows - 1) * kTileColumns + tile.columns - 1](
        operands, &program.offsets[tile.start], tile.terms);
  }
}

template <typename Entry, typename Number = typename Entry::Number>
bool CombineScales(const int64_t* const* others, int count, const Number* maxima, int64_t* scales) {
  int64_t sums[Entry::kLanes] = {};
  for (int i = 0; i < count; ++i) {
    for (size_t lane = 0; lane < Entry::kLanes; ++lane) sums[lane] += others[i][lane];
  }
  std::copy_n(sums, Entry::kLanes, scales);
  return Entry::Load(maxima).HasDrifted();
}

template <typename Entry, typename Number = typename Entry::Number>
void Posterior(const Number* a, const Number* b, size_t size, size_t cases, size_t stride,
               double* output) {
  constexpr size_t kLanes = Entry::kLanes;
  Entry total = Entry::Of(0);
  for (size_t i = 0; i < size; ++i) {
    total.AddProduct(Entry::Load(a + i * kLanes), Entry::Load(b + i * kLanes));
  }
  for (size_t i = 0; i < size; ++i) {
    Entry entry = Entry::Load(a + i * kLanes);
    entry.Multiply(Entry::Load(b + i * kLanes));
    entry.DivideUnlessZero(total);
    Number lanes[kLanes];
    entry.Store(lanes);
    for (size_t lane = 0; lane < cases; ++lane) output[lane * stride + i] = ToDouble(lanes[lane]);
  }
}

template <typename Entry, Semiring kSemiring, typename Number = typename Entry::Number>
void Total(const Number* table, size_t size, const uint32_t* groups, Number* totals) {
  for (size_t i = 0; i < size; ++i) {
    Number* const entry = totals + (groups == nullptr ? 0 : groups[i] * Entry::kLanes);
    Entry total = Entry::Load(entry);
    Accumulate<kSemiring>(total, Entry::Of(1), Entry::Load(table + i * Entry::kLanes));
    total.Store(entry);
  }
}

template <typename Entry, typename Number = typename Entry::Number>
void Divide(const Number* table, size_t size, const uint32_t* groups, const Number* totals,
            Number* output) {
  for (size_t i = 0; i < size; ++i) {
    Entry entry = Entry::Load(table + i * Entry::kLanes);
    entry.DivideUnlessZero(
        Entry::Load(totals + (groups == nullptr ? 0 : groups[i] * Entry::kLanes)));
    entry.Store(output + i * Entry::kLanes);
  }
}

// A program without inputs always has weights.
template <typename Entry, Semiring kSemiring, int... kInputs>
Kernels<typename Entry::Number> Gather(std::integer_sequence<int, kInputs...> /*inputs*/) {
  Kernels<typename Entry::Number> kernels = {
      .contract = {{{Contract<Entry, kSemiring, kInputs, (kInputs == 0)>,
                     Contract<Entry, kSemiring, kInputs, true>}...}},
      .combine_scales = CombineScales<Entry>,
      .total = Total<Entry, kSemiring>,
      .divide = Divide<Entry>,
      .posterior = Posterior<Entry>};
  if constexpr (std::is_same_v<typename Entry::Number, double>) {
    kernels.multiply_matrices = MultiplyMatrices<Entry, kSemiring>;
    kernels.multiply_tiles = MultiplyTiles<Entry, kSemiring>;
  }
  return kernels;
}

template <typename Entry>
Kernels<typename Entry::Number> KernelsOf(Semiring semiring) {
  constexpr auto kInputs = std::make_integer_sequence<int, kMaxInputs + 1>();
  return semiring == Semiring::kSum ? Gather<Entry, Semiring::kSum>(kInputs)
                                    : Gather<Entry, Semiring::kMax>(kInputs);
}

template <template <int> typename Entry, int kLanes>
Kernels<typename Entry<1>::Number> KernelsUpTo(int lanes, Semiring semiring) {
  if constexpr (kLanes > 1) {
    if (lanes < kLanes) return KernelsUpTo<Entry, kLanes / 2>(lanes, semiring);
  }
  return KernelsOf<Entry<kLanes>>(semiring);
}

[[maybe_unused]] constexpr InstructionSet kInstructionSet = {
    HWY_TARGET, KernelsUpTo<Doubles, kMaxLanes>, KernelsUpTo<Wides, kMaxWideLanes>};

}  // namespace
}  // namespace sepset::inference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sepset::inference {

// Highway's own dispatch is in its shared library, which in version 1.0 spends 3 ms on timing the
// clock whenever a process starts. Its targets also name AES, CLMUL and F16C, which no kernel uses.
std::vector<InstructionSet>& InstructionSets() {
  static std::vector<InstructionSet> sets = [] {
    std::vector<InstructionSet> found;
#if HWY_ARCH_X86
    [[maybe_unused]] const bool avx2 =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
#endif
#if HWY_TARGETS & HWY_AVX3
    if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
      found.push_back(N_AVX3::kInstructionSet);
    }
#endif
#if HWY_TARGETS & HWY_AVX2
    if (avx2) found.push_back(N_AVX2::kInstructionSet);
#endif
    found.push_back(HWY_STATIC_DISPATCH(kInstructionSet));
    return found;
  }();
  return sets;
}

template <>
Kernels<double> KernelsFor(int lanes, Semiring semiring) {
  return InstructionSets().front().doubles(lanes, semiring);
}

template <>
Kernels<Wide> KernelsFor(int lanes, Semiring semiring) {
  return InstructionSets().front().wides(lanes, semiring);
}

}  // namespace sepset::inference
#endif
