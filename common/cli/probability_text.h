// Writes probabilities as JSON numbers. A batch prints millions of them, and std::to_chars would
// take several times as long as the inference.
#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>

namespace sepset {

// The longest that a double can be, as in -2.2250738585072014e-308.
inline constexpr int kMaxNumberBytes = 24;

// Writes 15 significant digits without trailing zeros. The text is that of "%.15g", except that the
// last digit may be rounded differently.
class ProbabilityText {
 public:
  explicit ProbabilityText(double value) : value_(value) {
    if (!(value >= 1e-99 && value < 1)) return;
    // Estimates the zeros after the decimal point from the binary exponent; 1233 / 4096 is just
    // below log10(2).
    zeros_ = (1022 - static_cast<int>(std::bit_cast<uint64_t>(value) >> 52)) * 1233 >> 12;
    zeros_ += value * kPowersOfTen[zeros_] < 0.1 ? 1 : 0;
    // Adding 2^52 leaves the nearest integer in the mantissa.
    auto digits = std::bit_cast<uint64_t>(value * kPowersOfTen[zeros_ + 15] + 0x1p52) << 12 >> 12;
    if (digits == 1'000'000'000'000'000) {
      digits /= 10;
      if (zeros_-- == 0) {
        value_ = 1;
        return;
      }
    }
    high_ = EightDigits(digits / 100'000'000);
    low_ = EightDigits(digits % 100'000'000);
    length_ = low_ != 0 ? 16 - std::countl_zero(low_) / 8 : 8 - std::countl_zero(high_) / 8;
  }

  // Needs room for kMaxNumberBytes, and returns the end of the number.
  char* Write(char* out) const {
    if (length_ == 0) {
      if (value_ != 0 && value_ != 1) return std::to_chars(out, out + kMaxNumberBytes, value_).ptr;
      *out = value_ == 0 ? '0' : '1';
      return out + 1;
    }
    const bool plain = zeros_ < 4;
    char* const start = plain ? out + 1 + zeros_ : out;
    WriteDigits(0, out);
    WriteDigits(high_, start);
    WriteDigits(low_, start + 8);
    out[1] = '.';
    if (plain) return start + length_;
    out[0] = static_cast<char>('0' + (high_ >> 8 & 0xFF));
    char* const end = out + (length_ == 2 ? 1 : length_);
    end[0] = 'e';
    end[1] = '-';
    end[2] = static_cast<char>('0' + (zeros_ + 1) / 10);
    end[3] = static_cast<char>('0' + (zeros_ + 1) % 10);
    return end + 4;
  }

 private:
  static constexpr auto kPowersOfTen = [] {
    std::array<double, 116> powers = {};
    long double power = 1;
    for (double& entry : powers) {
      entry = static_cast<double>(power);
      power *= 10;
    }
    return powers;
  }();

  // The four decimal digits of each number below 10,000, one in each byte, with the first digit in
  // the lowest byte.
  static constexpr auto kFourDigits = [] {
    std::array<uint32_t, 10'000> digits = {};
    for (uint32_t i = 1; i < digits.size(); ++i) digits[i] = digits[i / 10] >> 8 | i % 10 << 24;
    return digits;
  }();

  static uint64_t EightDigits(uint32_t number) {
    static_assert(std::endian::native == std::endian::little);
    return kFourDigits[number / 10'000] | uint64_t{kFourDigits[number % 10'000]} << 32;
  }

  static void WriteDigits(uint64_t digits, char* out) {
    digits |= 0x30303030'30303030;
    std::memcpy(out, &digits, sizeof(digits));
  }

  double value_ = 0;
  uint64_t high_ = 0, low_ = 0;  // Sixteen digits, of which the first is a zero.
  int zeros_ = 0;                // Between the decimal point and the first significant digit.
  // How many of the sixteen digits remain without trailing zeros; 0 if they are not used.
  int length_ = 0;
};

}  // namespace sepset
