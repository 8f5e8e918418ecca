#include "common/engine/kernels.h"

#include <bit>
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

template <typename Entry, Semiring kSemiring, int kInputs, bool kWeighted>
void Contract(const typename Kernels<typename Entry::Number>::Call& call,
              typename Entry::Number* maxima) {
  using Number = typename Entry::Number;
  constexpr size_t kLanes = Entry::kLanes;
  constexpr size_t kWidth = kInputs + (kWeighted ? 1 : 0);
  const Program& program = *call.program;
  const uint32_t* const terms = program.terms.data();
  const Program::Row* const first_row = program.rows.data() + call.first_row;
  const Program::Row* const end_row = program.rows.data() + call.end_row;
  const uint32_t* const first_term = terms + (call.first_row == 0 ? 0 : first_row[-1].end * kWidth);
  const Entry zero = Entry::Of(0);
  const Entry one = Entry::Of(1);
  Entry largest = zero;
  uint32_t repeat = 0;
  for (size_t index = call.first_block; index < call.end_block; ++index) {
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
  return {.contract = {{{Contract < Entry, kSemiring, kInputs, kInputs == 0 >,
                         Contract<Entry, kSemiring, kInputs, true>}...}},
          .total = Total<Entry, kSemiring>,
          .divide = Divide<Entry>};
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
