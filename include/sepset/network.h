// A Bayesian network as plain data, to be filled in by a program or read from a file.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <string>
#include <vector>

#include "sepset/export.h"

namespace sepset {

// System::Create checks it by the same rules as a model's file.
struct Network {
  struct Variable {
    std::string name;
    std::vector<std::string> states;
    std::vector<std::string> parents;
    // P(variable | parents). The first parent changes slowest, and the variable's own state
    // fastest, so each row is one distribution.
    std::vector<double> table;
  };

  std::vector<Variable> variables;  // In any order.
};

// Reads a file in any of the formats of docs/formats.md.
SEPSET_EXPORT absl::StatusOr<Network> ReadNetwork(const std::filesystem::path& file);

}  // namespace sepset
