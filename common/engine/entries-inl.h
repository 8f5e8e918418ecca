// The arithmetic of one table entry. Highway includes this file once for each instruction set.
#if defined(SEPSET_ENTRIES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SEPSET_ENTRIES_INL_H_
#undef SEPSET_ENTRIES_INL_H_
#else
#define SEPSET_ENTRIES_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "common/engine/belief.h"
#include "common/engine/wide.h"

#define SEPSET_UNROLLED _Pragma("GCC unroll 16") for

HWY_BEFORE_NAMESPACE();
namespace sepset::inference::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// One entry of a table of doubles, in as many registers as its lanes need.
template <int kLaneCount>
struct Doubles {
  using Number = double;
  using Tag = hn::CappedTag<double, kLaneCount>;
  static constexpr size_t kLanes = kLaneCount;
  static constexpr size_t kStride = hn::MaxLanes(Tag());
  static constexpr size_t kParts = kLanes / kStride;

  // GCC would compile an implicit one without this target, and so fail to inline NEON's.
  HWY_INLINE Doubles() {}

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

}  // namespace sepset::inference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
