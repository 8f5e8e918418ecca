// One case as one self-contained HTML page.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/cli/ranking_format.h"
#include "common/model/troubleshooting.h"
#include "common/topology/system.h"

namespace sepset {

struct Report {
  struct Explanation {
    std::vector<int> states;     // Of `variables`.
    double log_probability = 0;  // Of the states of all variables, joint with the evidence.
  };

  std::string title;
  const Topology& system;
  const Vocabulary& vocabulary;
  const Cases& evidence;  // One case.
  std::vector<VariableId> variables;
  Posteriors prior;  // Of those variables.
  Posteriors posterior;
  std::optional<Explanation> explanation;
  const Rankings& rankings;
  int top = 0;  // The places of each ranking to show; 0 is all.
};

// Without Graphviz, the topology is a table only.
absl::StatusOr<std::string> ToHtml(const Report& report);

}  // namespace sepset
