// One case as one self-contained HTML page.
#pragma once

#include <string>
#include <vector>

#include "common/cli/ranking_format.h"
#include "common/model/troubleshooting.h"
#include "common/topology/system.h"
#include "sepset/results.h"

namespace sepset {

struct Report {
  std::string title;
  const Topology& system;
  const Vocabulary& vocabulary;
  const Cases& evidence;  // One case.
  std::vector<VariableId> variables;
  const Results& prior;      // Of those variables.
  const Results& posterior;  // With the most probable explanation, if that is to be shown.
  const Rankings& rankings;
  int top = 0;  // The places of each ranking to show; 0 is all.
};

// Without Graphviz, the topology is a table only.
absl::StatusOr<std::string> ToHtml(const Report& report);

}  // namespace sepset
