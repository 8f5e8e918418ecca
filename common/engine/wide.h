// A number with a double's precision and a range that no product of tables can leave.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

namespace sepset::inference {

inline constexpr int kMantissaBits = 52;
inline constexpr uint64_t kMantissaMask = (uint64_t{1} << kMantissaBits) - 1;
inline constexpr int kExponentBias = 1023;

// mantissa * 2^exponent, never negative. Sums and quotients are the kernels' (entries-inl.h), which
// load it as two doubles.
struct Wide {
  // Below any other, and several can still be added.
  static constexpr double kExponentOfZero = -1e300;

  Wide() = default;
  explicit Wide(double value) {
    if (value == 0) return;
    const bool subnormal = value < std::numeric_limits<double>::min();
    const auto bits = std::bit_cast<uint64_t>(subnormal ? std::ldexp(value, 64) : value);
    mantissa = std::bit_cast<double>((bits & kMantissaMask) | std::bit_cast<uint64_t>(1.0));
    exponent = static_cast<int>(bits >> kMantissaBits) - kExponentBias - (subnormal ? 64 : 0);
  }

  friend Wide operator*(Wide a, Wide b) {
    Wide product(a.mantissa * b.mantissa);
    if (product.mantissa != 0) product.exponent += a.exponent + b.exponent;
    return product;
  }
  friend bool operator<(Wide a, Wide b) {
    return std::pair(a.exponent, a.mantissa) < std::pair(b.exponent, b.mantissa);
  }
  friend bool operator==(Wide, Wide) = default;

  double mantissa = 0;                // In [1, 2), or zero.
  double exponent = kExponentOfZero;  // A whole number.
};

// These three let the same code work on doubles and on wide numbers.

// The floor of the binary logarithm, or 0 where there is none.
inline int64_t Exponent(double a) { return a > 0 && std::isfinite(a) ? std::ilogb(a) : 0; }
inline int64_t Exponent(Wide a) { return a.mantissa == 0 ? 0 : static_cast<int64_t>(a.exponent); }
// a * 2^power. On a double it raises the underflow or overflow flag as a multiplication would.
inline double Shift(double a, int64_t power) {
  return std::ldexp(a, static_cast<int>(std::clamp<int64_t>(power, -4096, 4096)));
}
inline Wide Shift(Wide a, int64_t power) {
  if (a.mantissa != 0) a.exponent += static_cast<double>(power);
  return a;
}
inline double ToDouble(double a) { return a; }
inline double ToDouble(Wide a) { return Shift(a.mantissa, Exponent(a)); }

}  // namespace sepset::inference
