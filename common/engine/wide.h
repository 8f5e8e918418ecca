// A number with a double's precision and a range that no product of tables can leave.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

namespace sepset::inference {

// mantissa * 2^exponent, never negative.
class Wide {
 public:
  Wide() = default;
  explicit Wide(double value) {
    int exponent = 0;
    mantissa_ = 2 * std::frexp(value, &exponent);
    exponent_ = value == 0 ? kExponentOfZero : exponent - 1;
  }

  friend Wide operator*(Wide a, Wide b) {
    if (a.mantissa_ == 0 || b.mantissa_ == 0) return {};
    return Carry(a.mantissa_ * b.mantissa_, a.exponent_ + b.exponent_);
  }
  friend Wide operator/(Wide a, Wide b) {
    if (a.mantissa_ == 0) return {};
    return Carry(2 * a.mantissa_ / b.mantissa_, a.exponent_ - b.exponent_ - 1);
  }
  friend Wide operator+(Wide a, Wide b) {
    if (a.exponent_ < b.exponent_) std::swap(a, b);
    const int64_t gap = std::min<int64_t>(a.exponent_ - b.exponent_, 100);
    const auto shrink = std::bit_cast<double>((1023 - gap) << 52);  // 2^-gap
    return Carry(a.mantissa_ + b.mantissa_ * shrink, a.exponent_);
  }
  friend bool operator<(Wide a, Wide b) {
    return std::pair(a.exponent_, a.mantissa_) < std::pair(b.exponent_, b.mantissa_);
  }
  friend bool operator==(Wide, Wide) = default;

  friend int64_t Exponent(Wide a) { return a.mantissa_ == 0 ? 0 : a.exponent_; }
  friend Wide Shift(Wide a, int64_t power) {
    if (a.mantissa_ != 0) a.exponent_ += power;
    return a;
  }
  friend double ToDouble(Wide a);

 private:
  static constexpr int64_t kExponentOfZero = -(int64_t{1} << 62);

  // `mantissa` is below 4.
  static Wide Carry(double mantissa, int64_t exponent) {
    const bool carry = mantissa >= 2;
    Wide result;
    result.mantissa_ = carry ? mantissa / 2 : mantissa;
    result.exponent_ = exponent + (carry ? 1 : 0);
    return result;
  }

  double mantissa_ = 0;  // In [1, 2), or zero.
  int64_t exponent_ = kExponentOfZero;
};

// These three let the same code work on doubles and on wide numbers.

// The floor of the binary logarithm, or 0 where there is none.
inline int64_t Exponent(double a) { return a > 0 && std::isfinite(a) ? std::ilogb(a) : 0; }
// a * 2^power. It raises the underflow or overflow flag as a multiplication would.
inline double Shift(double a, int64_t power) {
  return std::ldexp(a, static_cast<int>(std::clamp<int64_t>(power, -4096, 4096)));
}
inline double ToDouble(double a) { return a; }
inline double ToDouble(Wide a) { return Shift(a.mantissa_, a.exponent_); }

}  // namespace sepset::inference
