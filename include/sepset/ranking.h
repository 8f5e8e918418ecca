// Variables in order of how much they matter to a diagnosis.
#pragma once

#include <string>
#include <vector>

namespace sepset {

struct Ranked {
  std::string variable;  // Its name, or "agent/name" where another variable has the same.
  double value = 0;
};

struct TestRanking {
  double target_bits = 0;  // The joint entropy of the targets.
  // By mutual information with the targets, in bits, the highest first. A variable whose state is
  // certain is no test, and is left out.
  std::vector<Ranked> tests;
};

}  // namespace sepset
