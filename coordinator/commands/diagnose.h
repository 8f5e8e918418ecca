// What `sepset run` adds to the answer for one case: the rankings, and the report.
#pragma once

#include <string>
#include <vector>

#include "common/cli/ranking_format.h"
#include "sepset/system.h"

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

struct DiagnosedCase {
  const std::string& file;  // That the system was read from.
  const System& system;
  const Query& query;
  const Cases& evidence;  // The query's, in the system's vocabulary.
};

// Writes the report, if one is wanted. The evidence must be possible.
absl::StatusOr<Rankings> Diagnose(const DiagnosisFlags& flags, const DiagnosedCase& subject);

}  // namespace sepset
