// What an answer of sensor interpretation says beyond its posteriors, as both programs print it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "common/cli/answer_format.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// Events, each with its state.
using EventStates = std::span<const std::pair<std::string_view, std::string_view>>;

// Which agents' data the answer uses, how old that data is, and whether the answer is exact.
Remarks DescribeCoverage(const v1::Coverage& coverage);

// The maximum a posteriori interpretation.
Remarks DescribeInterpretation(EventStates events, double probability);

}  // namespace sepset
