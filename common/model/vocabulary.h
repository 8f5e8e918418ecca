// Turns the names that users write into variables and states.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/model/evidence.h"
#include "common/model/model.h"

namespace sepset {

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
