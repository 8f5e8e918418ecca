// What one agent knows: a Bayesian subnet, or a bare graph.
#pragma once

#include <string>
#include <vector>

#include "common/graph/graph.h"

namespace sepset {

// An index into Model::variables, and the variable's node in every graph made from the model.
using VariableId = Node;

struct Variable {
  std::string name;
  std::vector<std::string> states;
  std::vector<VariableId> parents;
  // P(variable | parents), with the first parent slowest and the variable's own state fastest.
  // Every row sums to 1.
  std::vector<double> table;
};

// Names are unique, valid UTF-8 and not empty, and the parents form no directed cycle.
struct Model {
  enum class Kind { kNetwork, kBareGraph };

  Kind kind = Kind::kNetwork;
  std::vector<Variable> variables;  // In a bare graph they have names only.
  std::vector<Edge> edges;          // Of a bare graph.
};

}  // namespace sepset
