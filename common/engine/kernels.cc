#include "common/engine/kernels.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "common/engine/wide.h"

// Vectors without a fixed size cannot be array elements. The x86 targets left out would lengthen
// the build for processors that are rare.
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
// Highway includes this file again for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/engine/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#define SEPSET_UNROLLED _Pragma("GCC unroll 16") for

HWY_BEFORE_NAMESPACE();
namespace sepset::inference::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// One entry of a table of doubles, in as many registers as its lanes need.
template <int kLaneCount>
struct Doubles {
  using Number = double;
  using Tag = hn::CappedTag<double, kLaneCount>;
  static constexpr size_t kLanes = kLaneCount;
  static constexpr size_t kStride = hn::MaxLanes(Tag());
  static constexpr size_t kParts = kLanes / kStride;

  static HWY_INLINE Doubles Of(double value) {
    Doubles all;
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) all.parts[i] = hn::Set(Tag(), value);
    return all;
  }
  static HWY_INLINE Doubles Load(const double* entry) {
    Doubles all;
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) {
      all.parts[i] = hn::LoadU(Tag(), entry + i * kStride);
    }
    return all;
  }
  HWY_INLINE void Store(double* entry) const {
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) hn::StoreU(parts[i], Tag(), entry + i * kStride);
  }
  HWY_INLINE void Multiply(const Doubles& a) {
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) parts[i] = hn::Mul(parts[i], a.parts[i]);
  }
  HWY_INLINE void AddProduct(const Doubles& a, const Doubles& b) {
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) {
      parts[i] = hn::MulAdd(a.parts[i], b.parts[i], parts[i]);
    }
  }
  HWY_INLINE void Maximise(const Doubles& a) {
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) parts[i] = hn::Max(parts[i], a.parts[i]);
  }
  HWY_INLINE void DivideUnlessZero(const Doubles& a) {
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) {
      const auto zero = hn::Eq(a.parts[i], hn::Zero(Tag()));
      parts[i] = hn::Div(parts[i], hn::IfThenElse(zero, hn::Set(Tag(), 1), a.parts[i]));
    }
  }
  // The band leaves most of a double's range to the differences between entries.
  HWY_INLINE bool HasDrifted() const {
    const Tag tag;
    bool drifted = false;
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) {
      const auto small =
          hn::And(hn::Gt(parts[i], hn::Zero(tag)), hn::Lt(parts[i], hn::Set(tag, 0x1p-48)));
      drifted |= !hn::AllFalse(tag, hn::Or(small, hn::Gt(parts[i], hn::Set(tag, 0x1p48))));
    }
    return drifted;
  }

  hn::Vec<Tag> parts[kParts];
};

// The same for a table of wide numbers.
struct OneWide {
  using Number = Wide;
  static constexpr size_t kLanes = 1;

  static OneWide Of(double value) { return {Wide(value)}; }
  static OneWide Load(const Wide* entry) { return {*entry}; }
  void Store(Wide* entry) const { *entry = value; }
  void Multiply(OneWide a) { value = value * a.value; }
  void AddProduct(OneWide a, OneWide b) { value = value + a.value * b.value; }
  void Maximise(OneWide a) { value = std::max(value, a.value); }
  void DivideUnlessZero(OneWide a) { value = a.value == Wide() ? value : value / a.value; }
  static bool HasDrifted() { return false; }

  Wide value;
};

template <Semiring kSemiring, typename Entry>
HWY_INLINE void Accumulate(Entry& total, Entry a, const Entry& b) {
  if constexpr (kSemiring == Semiring::kSum) {
    total.AddProduct(a, b);
  } else {
    a.Multiply(b);
    total.Maximise(a);
  }
}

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

// One block of a MatrixProgram.
struct MatrixBlock {
  const MatrixProgram& program;
  size_t lanes;
  const double* left;
  const double* right;
  double* output;
  bool accumulates;
  double* maxima;
};

// A tile of outputs, one vector of lanes at a time, so that the tile fits in 16 registers.
template <typename Vector, Semiring kSemiring, size_t kRows, size_t kColumns>
HWY_INLINE void MultiplyTile(const MatrixBlock& block, const uint32_t* rows,
                             const uint32_t* columns) {
  const size_t lanes = block.lanes;
  const uint32_t* const end = block.program.terms.data() + block.program.terms.size();
  for (size_t lane = 0; lane < lanes; lane += Vector::kLanes) {
    const auto output = [&](size_t i, size_t j) {
      return block.output + (rows[2 * i] + columns[2 * j]) * lanes + lane;
    };
    const double* lefts[kRows];
    const double* rights[kColumns];
    Vector totals[kRows][kColumns];
    SEPSET_UNROLLED(size_t i = 0; i < kRows; ++i) {
      lefts[i] = block.left + rows[2 * i + 1] * lanes + lane;
      SEPSET_UNROLLED(size_t j = 0; j < kColumns; ++j) {
        rights[j] = block.right + columns[2 * j + 1] * lanes + lane;
        totals[i][j] = block.accumulates ? Vector::Load(output(i, j)) : Vector::Of(0);
      }
    }
    for (const uint32_t* term = block.program.terms.data(); term != end; term += 2) {
      SEPSET_UNROLLED(size_t i = 0; i < kRows; ++i) {
        const Vector left = Vector::Load(lefts[i] + term[0] * lanes);
        SEPSET_UNROLLED(size_t j = 0; j < kColumns; ++j) {
          Accumulate<kSemiring>(totals[i][j], left, Vector::Load(rights[j] + term[1] * lanes));
        }
      }
    }
    Vector largest = Vector::Load(block.maxima + lane);
    SEPSET_UNROLLED(size_t i = 0; i < kRows; ++i) {
      SEPSET_UNROLLED(size_t j = 0; j < kColumns; ++j) {
        totals[i][j].Store(output(i, j));
        largest.Maximise(totals[i][j]);
      }
    }
    largest.Store(block.maxima + lane);
  }
}

// Every column of `count` rows, which are at most kRows.
template <typename Vector, Semiring kSemiring, size_t kRows = MatrixProgram::kTileRows>
void MultiplyRows(const MatrixBlock& block, const uint32_t* rows, size_t count) {
  if constexpr (kRows > 1) {
    if (count < kRows) return MultiplyRows<Vector, kSemiring, kRows - 1>(block, rows, count);
  }
  const uint32_t* columns = block.program.columns.data();
  size_t left_over = block.program.columns.size() / 2;
  for (; left_over >= 3 && left_over != 4; left_over -= 3, columns += 6) {
    MultiplyTile<Vector, kSemiring, kRows, 3>(block, rows, columns);
  }
  for (; left_over >= 2; left_over -= 2, columns += 4) {
    MultiplyTile<Vector, kSemiring, kRows, 2>(block, rows, columns);
  }
  if (left_over == 1) MultiplyTile<Vector, kSemiring, kRows, 1>(block, rows, columns);
}

template <typename Entry, Semiring kSemiring>
void MultiplyMatrices(const Kernels<double>::Call& call, double* maxima) {
  constexpr size_t kLanes = Entry::kLanes;
  constexpr size_t kTileRows = MatrixProgram::kTileRows;
  const MatrixProgram& program = *call.program->matrices;
  const Share share(program.blocks.size() / 3, program.repeats, program.rows.size() / 2, call.part,
                    call.parts);
  Entry::Of(0).Store(maxima);
  uint32_t repeat = 0;
  for (size_t index = share.first_block; index < share.end_block; ++index) {
    const uint32_t* const offsets = &program.blocks[3 * index];
    const MatrixBlock block{.program = program,
                            .lanes = kLanes,
                            .left = call.inputs[program.left] + offsets[1] * kLanes,
                            .right = call.inputs[1 - program.left] + offsets[2] * kLanes,
                            .output = call.output + offsets[0] * kLanes,
                            .accumulates = repeat > 0,
                            .maxima = maxima};
    for (size_t row = share.first_row; row < share.end_row; row += kTileRows) {
      MultiplyRows<Doubles<Entry::kStride>, kSemiring>(block, &program.rows[2 * row],
                                                       share.end_row - row);
    }
    if (++repeat == program.repeats) repeat = 0;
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
  }
  return kernels;
}

template <typename Entry>
Kernels<typename Entry::Number> KernelsOf(Semiring semiring) {
  constexpr auto kInputs = std::make_integer_sequence<int, kMaxInputs + 1>();
  return semiring == Semiring::kSum ? Gather<Entry, Semiring::kSum>(kInputs)
                                    : Gather<Entry, Semiring::kMax>(kInputs);
}

template <int kLanes = kMaxLanes>
Kernels<double> KernelsUpTo(int lanes, Semiring semiring) {
  if constexpr (kLanes > 1) {
    if (lanes < kLanes) return KernelsUpTo<kLanes / 2>(lanes, semiring);
  }
  return KernelsOf<Doubles<kLanes>>(semiring);
}

void FindKernels(int lanes, Semiring semiring, Kernels<double>* kernels) {
  *kernels = KernelsUpTo(lanes, semiring);
}

}  // namespace
}  // namespace sepset::inference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sepset::inference {

HWY_EXPORT(FindKernels);

template <>
Kernels<double> KernelsFor(int lanes, Semiring semiring) {
  Kernels<double> kernels;
  HWY_DYNAMIC_DISPATCH(FindKernels)(lanes, semiring, &kernels);
  return kernels;
}

template <>
Kernels<Wide> KernelsFor(int /*lanes*/, Semiring semiring) {
  return HWY_STATIC_DISPATCH(KernelsOf)<HWY_STATIC_DISPATCH(OneWide)>(semiring);
}

}  // namespace sepset::inference
#endif
