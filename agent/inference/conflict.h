// Which of an agent's observations, and of the messages that it holds, make its evidence
// impossible.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/model/evidence.h"
#include "common/model/model.h"

namespace sepset {

struct Conflict {
  std::vector<VariableId> observed;
  std::vector<int> messages;
};

// Whether one case and some of the messages have probability zero together.
using ImpossibilityTest = absl::FunctionRef<bool(const Cases&, std::span<const int> messages)>;

// Some of one case's observations and of `messages` messages that are impossible together, as all
// of them are. None can be left out, unless finding that out would take more than two seconds.
Conflict FindConflict(const Cases& evidence, int messages, const Clock& clock,
                      ImpossibilityTest impossible);

// What a query fails with. `others` are phrases for the messages in the conflict.
absl::Status ImpossibleEvidence(const Model& model, std::span<const VariableId> observed,
                                std::span<const std::string> others);

}  // namespace sepset
