// Index arithmetic over the variables of tables. Only compilation uses it.
#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <span>
#include <vector>

#include "common/model/model.h"

namespace sepset::inference {

// The variables of a table, slowest first.
using Scope = absl::InlinedVector<VariableId, 8>;

// Both scopes, and the result, are in ascending order.
Scope Union(const Scope& a, const Scope& b);
bool Contains(std::span<const VariableId> scope, VariableId variable);

// The state counts of all variables.
class Domain {
 public:
  explicit Domain(std::span<const int> state_counts) : state_counts_(state_counts) {}

  int size() const { return static_cast<int>(state_counts_.size()); }
  int states(VariableId variable) const { return state_counts_[variable]; }
  // A double, as it may exceed 2^64.
  double Entries(std::span<const VariableId> variables) const;
  // Those with more than one state, in ascending order.
  Scope Varying(std::span<const VariableId> variables) const;

  // For each joint state of `variables`, first variable slowest, its offset in each of `tables`.
  // A variable's states are taken in the order that `state_orders` gives for it, if any.
  std::vector<uint32_t> Offsets(std::span<const VariableId> variables,
                                std::span<const std::span<const VariableId>> tables,
                                std::span<const std::vector<int>> state_orders = {}) const;

 private:
  // Zero if the table does not depend on the variable.
  uint32_t Stride(std::span<const VariableId> table, VariableId variable) const;

  std::span<const int> state_counts_;
};

}  // namespace sepset::inference
