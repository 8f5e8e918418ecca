// The rankings of troubleshooting, as both programs print them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/cli/answer_format.h"
#include "common/cli/command_line.h"
#include "common/model/troubleshooting.h"

namespace sepset {

struct RankingFlags {
  // Returns a command's `own` options, followed by these.
  std::vector<Option> RankingOptions(std::vector<Option> own);

  std::vector<std::string> among;
  int top = 10;
};

struct Rankings {
  bool empty() const { return faults.empty() && !tests; }

  std::string state;
  std::vector<Ranked> faults;  // Ranked by the probability of `state`.
  std::vector<std::string> targets;
  std::optional<TestRanking> tests;
};

// The first `top` places, or all for 0.
std::span<const Ranked> FirstPlaces(std::span<const Ranked> ranking, int top);

// The text shows the first `top` places of each ranking, and the JSON has every place.
Remarks FormatRankings(const Rankings& rankings, int top);

// A header, and a row for each place in each ranking.
std::string RankingsCsv(const Rankings& rankings);

}  // namespace sepset
