// Inference by brute force, as the referee for everything cleverer.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "common/model/evidence.h"

namespace sepset::testing {

// A weight for every joint state of a few variables, which starts as all ones. The weights are
// long doubles, and so reach from 1e-4900 to 1e4900.
class Enumeration {
 public:
  explicit Enumeration(std::vector<int> state_counts)
      : state_counts_(std::move(state_counts)), variables_(state_counts_.size()) {
    std::iota(variables_.begin(), variables_.end(), 0);
    weights_.assign(Entries(variables_), 1);
  }

  size_t Entries(std::span<const VariableId> scope) const {
    size_t entries = 1;
    for (const VariableId variable : scope) entries *= state_counts_[variable];
    return entries;
  }

  // Multiplies by a table whose first variable is slowest.
  template <typename Values>
  void Multiply(std::span<const VariableId> scope, const Values& values) {
    const std::vector<size_t> indices = Indices(scope);
    for (size_t i = 0; i < weights_.size(); ++i) weights_[i] *= values[indices[i]];
  }

  // Multiplies by the evidence of one case.
  void Observe(const Cases& cases, int index) {
    for (const Likelihood& soft : cases.likelihoods) Multiply({&soft.variable, 1}, soft.weights);
    for (const Finding& finding : cases.findings_of(index)) {
      std::vector<double> indicator(state_counts_[finding.variable]);
      indicator[finding.state] = 1;
      Multiply({&finding.variable, 1}, indicator);
    }
  }

  // Tables over `scope`, without the other variables.
  std::vector<long double> SumOnto(std::span<const VariableId> scope) const {
    return Project(scope, [](long double a, long double b) { return a + b; });
  }
  std::vector<long double> MaxOnto(std::span<const VariableId> scope) const {
    return Project(scope, [](long double a, long double b) { return std::max(a, b); });
  }

  // Minus infinity stands for zero.
  double LogSum() const { return static_cast<double>(std::log(SumOnto({})[0])); }
  double LogMax() const { return static_cast<double>(std::log(MaxOnto({})[0])); }
  // `states` has one for every variable.
  double LogAt(std::span<const int> states) const {
    size_t index = 0;
    for (const VariableId variable : variables_) {
      index = index * state_counts_[variable] + states[variable];
    }
    return static_cast<double>(std::log(weights_[index]));
  }

  // Zeros if every weight is zero.
  std::vector<double> Marginal(VariableId variable) const {
    const std::vector<long double> sums = SumOnto({&variable, 1});
    const long double total = std::accumulate(sums.begin(), sums.end(), 0.0L);
    std::vector<double> marginal(sums.size());
    for (size_t state = 0; state < sums.size() && total > 0; ++state) {
      marginal[state] = static_cast<double>(sums[state] / total);
    }
    return marginal;
  }

 private:
  // For each joint state, its index in a table over `scope`.
  std::vector<size_t> Indices(std::span<const VariableId> scope) const {
    std::vector<size_t> indices(weights_.size());
    for (const VariableId variable : scope) {
      const size_t states = state_counts_[variable];
      const size_t stride = Entries(std::span(variables_).subspan(variable + 1));
      size_t* index = indices.data();
      for (size_t i = 0, end = indices.size(); i < end; ++i) {
        index[i] = index[i] * states + i / stride % states;
      }
    }
    return indices;
  }

  template <typename Combine>
  std::vector<long double> Project(std::span<const VariableId> scope, Combine combine) const {
    std::vector<long double> table(Entries(scope));
    const std::vector<size_t> indices = Indices(scope);
    for (size_t i = 0; i < weights_.size(); ++i) {
      table[indices[i]] = combine(table[indices[i]], weights_[i]);
    }
    return table;
  }

  std::vector<int> state_counts_;
  std::vector<VariableId> variables_;  // All of them.
  std::vector<long double> weights_;   // The first variable is slowest.
};

}  // namespace sepset::testing
