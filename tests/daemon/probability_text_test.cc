#include "common/cli/probability_text.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <string>

namespace sepset {
namespace {

std::string TextOf(double value) {
  std::string text(kMaxNumberBytes, ' ');
  text.resize(ProbabilityText(value).Write(text.data()) - text.data());
  return text;
}

TEST(ProbabilityText, ShortDecimalsComeBackAsTheyWereWritten) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 50'000; ++i) {
    const std::string digits = std::to_string(random()).substr(0, 1 + i % 15);
    const double value = std::stod(fmt::format("0.{}e-{}", digits, random() % 120));
    ASSERT_EQ(TextOf(value), fmt::format("{:.15g}", value));
  }
  EXPECT_EQ(TextOf(0), "0");
  EXPECT_EQ(TextOf(0.1 + 0.2), "0.3");
  EXPECT_EQ(TextOf(5e-324), "5e-324");
}

TEST(ProbabilityText, NeighboursOfPowersRoundProperly) {
  for (int power = 0; power > -99; --power) {
    const double ten = std::stod(fmt::format("1e{}", power));
    EXPECT_EQ(TextOf(std::nextafter(ten, 0)), fmt::format("{:.15g}", ten));
    EXPECT_EQ(TextOf(ten), fmt::format("{:.15g}", ten));
  }
  for (double two = 1; two > 1e-120; two /= 2) {
    for (const double value : {two, std::nextafter(two, 0)}) {
      EXPECT_NEAR(std::stod(TextOf(value)) / value, 1, 1e-14) << value;
    }
  }
}

}  // namespace
}  // namespace sepset
