// Evidence for one case or for many independent ones.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/model/model.h"

namespace sepset {

// Hard evidence: `variable` is in the state with this index.
struct Finding {
  VariableId variable;
  int state;
  friend bool operator==(const Finding&, const Finding&) = default;
};

// Soft evidence: one finite weight for each state, none negative.
struct Likelihood {
  VariableId variable;
  std::vector<double> weights;
  friend bool operator==(const Likelihood&, const Likelihood&) = default;
};

// Independent cases. The findings and likelihoods on one variable in a case are multiplied, so two
// different findings on it make the case impossible.
struct Cases {
  std::vector<Finding> findings;        // Of the first case, then the second, and so on.
  std::vector<uint32_t> ends;           // Where each case's findings end.
  std::vector<Likelihood> likelihoods;  // These hold in every case.

  int size() const { return static_cast<int>(ends.size()); }
  std::span<const Finding> findings_of(int index) const {
    const uint32_t begin = index == 0 ? 0 : ends[index - 1];
    return std::span(findings).subspan(begin, ends[index] - begin);
  }
  // Closes the case whose findings were appended last.
  void EndCase() { ends.push_back(static_cast<uint32_t>(findings.size())); }
};

}  // namespace sepset
