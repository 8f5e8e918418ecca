// The arithmetic of one table entry. Highway includes this file once for each instruction set.
#if defined(SEPSET_ENTRIES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SEPSET_ENTRIES_INL_H_
#undef SEPSET_ENTRIES_INL_H_
#else
#define SEPSET_ENTRIES_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>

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

// The same for a table of wide numbers. In registers a mantissa may stray from [1, 2) by as much as
// one step's sums and products take it. Powers of two are exact, so these round as doubles do.
template <int kLaneCount>
struct Wides {
  using Number = Wide;
  // A lone lane is doubled, since GCC 12 takes many minutes over this code on NEON's half vectors.
  using Tag = hn::CappedTag<double, std::max(kLaneCount, 2)>;
  using Vector = hn::Vec<Tag>;
  static constexpr size_t kLanes = kLaneCount;
  static constexpr size_t kStride = std::min(kLanes, hn::MaxLanes(Tag()));
  static constexpr size_t kParts = kLanes / kStride;

  HWY_INLINE Wides() {}

  static HWY_INLINE Wides Of(double value) { return Of(Wide(value)); }
  static HWY_INLINE Wides Of(Wide wide) {
    Wides all;
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) {
      all.mantissas[i] = hn::Set(Tag(), wide.mantissa);
      all.exponents[i] = hn::Set(Tag(), wide.exponent);
    }
    return all;
  }
  static HWY_INLINE Wides Load(const Wide* entry) {
    if constexpr (kLanes == 1) return Of(*entry);
    Wides all;
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) {
      hn::LoadInterleaved2(Tag(), &entry[i * kStride].mantissa, all.mantissas[i], all.exponents[i]);
    }
    return all;
  }
  HWY_INLINE void Store(Wide* entry) const {
    const Tag tag;
    const Vector whole = hn::Set(tag, kWhole);
    const Vector mask = hn::Set(tag, std::bit_cast<double>(kMantissaMask));
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) {
      const auto biased = hn::ShiftRight<kMantissaBits>(hn::BitCast(Bits(), mantissas[i]));
      const Vector carry =
          hn::Sub(hn::Or(hn::BitCast(tag, biased), whole), hn::Set(tag, kWhole + kExponentBias));
      const auto zero = hn::Eq(mantissas[i], hn::Zero(tag));
      const Vector mantissa =
          hn::IfThenZeroElse(zero, hn::Or(hn::And(mantissas[i], mask), hn::Set(tag, 1)));
      const Vector exponent =
          hn::IfThenElse(zero, hn::Set(tag, Wide::kExponentOfZero), hn::Add(exponents[i], carry));
      if constexpr (kLanes == 1) {
        entry->mantissa = hn::GetLane(mantissa);
        entry->exponent = hn::GetLane(exponent);
      } else {
        hn::StoreInterleaved2(mantissa, exponent, tag, &entry[i * kStride].mantissa);
      }
    }
  }
  HWY_INLINE void Multiply(const Wides& a) {
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) {
      mantissas[i] = hn::Mul(mantissas[i], a.mantissas[i]);
      exponents[i] = hn::Add(exponents[i], a.exponents[i]);
    }
  }
  HWY_INLINE void AddProduct(const Wides& a, const Wides& b) {
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) {
      const Vector factor = Align(i, a.mantissas[i], hn::Add(a.exponents[i], b.exponents[i]));
      mantissas[i] = hn::MulAdd(factor, b.mantissas[i], mantissas[i]);
    }
  }
  HWY_INLINE void Maximise(const Wides& a) {
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) {
      const Vector other = Align(i, a.mantissas[i], a.exponents[i]);
      mantissas[i] = hn::Max(mantissas[i], other);
    }
  }
  HWY_INLINE void DivideUnlessZero(const Wides& a) {
    SEPSET_UNROLLED(size_t i = 0; i < kParts; ++i) {
      const auto zero = hn::Eq(a.mantissas[i], hn::Zero(Tag()));
      mantissas[i] = hn::Div(mantissas[i], hn::IfThenElse(zero, hn::Set(Tag(), 1), a.mantissas[i]));
      exponents[i] = hn::Sub(exponents[i], hn::IfThenZeroElse(zero, a.exponents[i]));
    }
  }
  static HWY_INLINE bool HasDrifted() { return false; }

  Vector mantissas[kParts];
  Vector exponents[kParts];

 private:
  using Bits = hn::RebindToUnsigned<Tag>;
  // Added to a small whole number, this leaves it in the low bits of the double.
  static constexpr double kWhole = 0x1p52;
  // A term that much smaller than another is lost in rounding anyway.
  static constexpr double kLeastPower = -256;

  // `power` is not positive.
  static HWY_INLINE Vector Shrink(Vector mantissa, Vector power) {
    const Tag tag;
    const Vector biased =
        hn::Add(hn::Max(power, hn::Set(tag, kLeastPower)), hn::Set(tag, kWhole + kExponentBias));
    const auto factor = hn::ShiftLeft<kMantissaBits>(hn::BitCast(Bits(), biased));
    return hn::Mul(mantissa, hn::BitCast(tag, factor));
  }

  // Brings part `i` and another number to the larger exponent, and returns the other's mantissa.
  HWY_INLINE Vector Align(size_t i, Vector mantissa, Vector exponent) {
    const Vector larger = hn::Max(exponents[i], exponent);
    mantissas[i] = Shrink(mantissas[i], hn::Sub(exponents[i], larger));
    exponents[i] = larger;
    return Shrink(mantissa, hn::Sub(exponent, larger));
  }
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
