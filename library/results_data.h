// What stands behind Results.
#pragma once

#include <memory>
#include <vector>

#include "library/catalogue.h"
#include "sepset/results.h"

namespace sepset {

// The variables that a query reports, which all its batches share.
struct ReportedVariables {
  ReportedVariables(std::shared_ptr<const Catalogue> catalogue, const Catalogue::Copies& copies);

  const Catalogue::Copy& copy(size_t index) const {
    return static_cast<const Catalogue::Copy&>(*variables[index]);
  }
  size_t states() const { return starts.back(); }

  std::shared_ptr<const Catalogue> catalogue;
  std::vector<const VariableInfo*> variables;
  std::vector<size_t>
      starts;  // Of each variable's states within a case's marginals, and their end.
};

struct Results::Data {
  std::shared_ptr<const ReportedVariables> reported;
  size_t cases = 0;
  // Not a vector, so that a large table is first touched by the threads that fill it.
  std::unique_ptr<double[]> marginals;
  std::vector<double> log_evidence;
  std::vector<int> mpe;
  std::vector<double> mpe_log_probability;
  std::vector<Interpretation> interpretations;
};

}  // namespace sepset
