// What a system answers.
#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sepset/export.h"
#include "sepset/ranking.h"

namespace sepset {

// A variable as one agent holds it. It lives as long as its System, or any Results that report it.
struct VariableInfo {
  std::string label;  // The name, or "agent/name" where the name alone is ambiguous.
  std::string name;
  std::string agent;
  std::vector<std::string> states;
};

// What one agent of a sensor field concludes in each case.
struct Interpretation {
  std::string agent;
  std::vector<const VariableInfo*> events;  // Those that it decides.
  // Their most probable joint state, by case and then by event, and its posterior by case.
  std::vector<int> states;
  std::vector<double> probabilities;
  bool exact = true;                 // It rests on all the agents' data.
  std::vector<std::string> missing;  // The agents whose data it lacks, in name order.
};

// The answers to one case, or to many. Cheap to copy, and safe to read from several threads.
// An impossible case has NaN for its posteriors and -1 for its states.
class SEPSET_EXPORT Results {
 public:
  struct Data;
  explicit Results(std::shared_ptr<const Data> data);

  size_t cases() const;
  std::span<const VariableInfo* const> variables() const;

  // One variable's posterior, in the order of its states.
  absl::StatusOr<std::span<const double>> Posterior(std::string_view variable,
                                                    size_t case_index = 0) const;
  // The variables that have this state, by its probability, the highest first.
  absl::StatusOr<std::vector<Ranked>> Rank(std::string_view state, size_t case_index = 0) const;

  // All the posteriors: by case, then in the order of `variables`, then by state.
  std::span<const double> marginals() const;
  // log P(evidence), by case. It is minus infinity if the case is impossible, and NaN if the agents
  // of a sensor field rest on different data.
  std::span<const double> log_evidence() const;
  // The most probable explanation, if it was asked for: a state by case and then by variable, and
  // by case its log probability jointly with the evidence.
  std::span<const int> mpe() const;
  std::span<const double> mpe_log_probability() const;
  // By agent in a sensor field, and otherwise empty.
  std::span<const Interpretation> interpretations() const;

 private:
  std::shared_ptr<const Data> data_;
};

}  // namespace sepset
