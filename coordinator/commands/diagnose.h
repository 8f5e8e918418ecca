// What `sepset run` adds to the answer for one case: the rankings, and the report.
#pragma once

#include <string>
#include <vector>

#include "common/cli/ranking_format.h"
#include "coordinator/batch/catalogue.h"
#include "coordinator/fleet/fleet.h"
#include "coordinator/fleet/rooted_tree.h"

namespace sepset {

struct DiagnosisFlags : RankingFlags {
  // Returns a command's `own` options, followed by these.
  std::vector<Option> Options(std::vector<Option> own);
  absl::Status Check() const;
  bool wanted() const { return !state.empty() || !targets.empty() || !report.empty(); }

  std::string state;
  std::vector<std::string> targets;
  std::string report;
};

// One case in a compiled system that this process owns.
struct Subject {
  const std::string& file;
  const Fleet& fleet;
  const RootedTree& tree;
  const Catalogue& catalogue;
  const Cases& evidence;
  const std::vector<std::string>& queries;
  bool explain = false;  // Whether the most probable explanation is wanted.
};

// Writes the report, if one is wanted. The evidence must be possible.
absl::StatusOr<Rankings> Diagnose(const DiagnosisFlags& flags, const Subject& subject);

}  // namespace sepset
