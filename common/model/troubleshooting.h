// Which fault is likeliest, and which test is best made next.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/model/evidence.h"
#include "common/model/vocabulary.h"
#include "sepset/ranking.h"

namespace sepset {

// Each joint state of the targets costs one case.
inline constexpr int kMaxTargetStates = 1 << 16;

// Those of `variables` that have the state, by its probability, the highest first. `marginals` go
// by variable, then by state.
absl::StatusOr<std::vector<Ranked>> RankByState(const Vocabulary& vocabulary,
                                                std::span<const VariableId> variables,
                                                std::span<const double> marginals,
                                                std::string_view state);

struct Posteriors {
  std::vector<double> log_evidence;  // By case; minus infinity if it is impossible.
  std::vector<double> marginals;     // By case, then by variable, then by state.
};

// Answers cases for some variables, of which none is given twice.
using Inference =
    std::function<absl::StatusOr<Posteriors>(const Cases&, std::span<const VariableId>)>;

struct TestQuestion {
  Cases evidence;  // One case.
  std::vector<std::string> targets;
  std::vector<std::string> candidates;  // Empty means all but the targets.
  int batch_size = 1;                   // The most cases to infer at a time.
};

absl::StatusOr<TestRanking> RankByInformation(const Vocabulary& vocabulary,
                                              const TestQuestion& question, const Inference& infer);

}  // namespace sepset
