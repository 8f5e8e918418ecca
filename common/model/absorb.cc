#include "common/model/absorb.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace sepset {

void AbsorbFindings(std::span<const Finding> findings, Model& model) {
  std::vector<int> observed(model.variables.size(), -1);
  for (const Finding& finding : findings) observed[finding.variable] = finding.state;

  for (Variable& child : model.variables) {
    // How many consecutive entries have the same state of the current parent.
    size_t run = child.table.size();
    for (const VariableId parent : child.parents) {
      const size_t states = model.variables[parent].states.size();
      run /= states;
      if (observed[parent] < 0) continue;
      std::vector<double> kept;
      kept.reserve(child.table.size() / states);
      for (size_t at = observed[parent] * run; at < child.table.size(); at += states * run) {
        std::copy_n(&child.table[at], run, std::back_inserter(kept));
      }
      child.table = std::move(kept);
    }
    std::erase_if(child.parents, [&](VariableId parent) { return observed[parent] >= 0; });
  }
}

}  // namespace sepset
