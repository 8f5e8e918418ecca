// Turns the names that users write into variables and states.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/model/evidence.h"
#include "common/model/model.h"

namespace sepset {

// Fails unless there is a finite weight for each state, none is negative, and one is positive.
absl::Status CheckWeights(std::string_view variable, size_t states,
                          std::span<const double> weights);

// A name matches exactly or, where only one fits, apart from padding and letter case. Errors
// suggest the nearest name, so they are for the owner of the variables. Immutable, safe to share
// between threads, and cheap to copy.
class Vocabulary {
 public:
  struct Entry {
    std::string name;  // Private variables of two agents may have the same.
    std::vector<std::string> states;
    std::vector<std::string> holders;  // Agents.
  };

  // A VariableId is an index into `entries`.
  explicit Vocabulary(std::vector<Entry> entries = {});
  // With `holder` named, "holder/name" is understood too.
  explicit Vocabulary(const Model& model, std::string_view holder = {});

  const std::vector<Entry>& entries() const;

  // Takes "name" or "agent/name". Fails with NotFound, or InvalidArgument where it is ambiguous.
  absl::StatusOr<VariableId> Find(std::string_view name) const;
  absl::StatusOr<int> FindState(VariableId variable, std::string_view state) const;
  // The same for a cell of a table, which may be a gap: a mark such as "NA" or "?" that is not one
  // of the variable's states.
  absl::StatusOr<std::optional<int>> FindStateOrGap(VariableId variable,
                                                    std::string_view cell) const;
  // Checks a likelihood, and puts it in the order of the variable's states. `states` are those that
  // the weights belong to; none means that they are in that order already.
  absl::StatusOr<Likelihood> MakeLikelihood(VariableId variable, std::span<const double> weights,
                                            std::span<const std::string> states = {}) const;
  // Each of the variables named once, in that order; or all, if none is named.
  absl::StatusOr<std::vector<VariableId>> FindAll(const std::vector<std::string>& names) const;
  // The name, or "agent/name" where another variable has the same.
  std::string Label(VariableId variable) const;

  // The variables or states that fit, without the cost of an error message.
  std::span<const VariableId> Matches(std::string_view name) const;
  std::vector<int> MatchingStates(VariableId variable, std::string_view state) const;

  // "VAR=STATE"
  absl::StatusOr<Finding> ParseFinding(std::string_view text) const;
  // "VAR=W1,W2,..." in the order of the states, or "VAR=STATE:W,..." with every state once.
  absl::StatusOr<Likelihood> ParseLikelihood(std::string_view text) const;

 private:
  class Index;

  std::shared_ptr<const Index> index_;
};

}  // namespace sepset
