// Remembers all that each agent of a plant has ever held, and judges answers by enumeration.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/schedules/plant.h"

namespace sepset::testing {

// From a variable to its state.
using Observed = std::map<std::string, std::string>;

class Referee {
 public:
  // `core` has the variables whose posteriors are judged: the events with their prior, or a network
  // that the agents share out. Each agent's other variables are its own.
  Referee(Plant& plant, const Topology& system, Model core);

  // From now on the agent has this evidence, its machine's model, and its machine's date.
  void Note(int agent, const Observed& evidence);

  // Whether the agent's answer is the posterior for its present evidence together with evidence
  // that each other agent really held, no longer ago than the answer claims. With `current`, only
  // the present evidence of all will do.
  ::testing::AssertionResult Judge(int agent, bool current);

  // What the answers so far were like.
  int answers = 0;
  int outdated_answers = 0;
  int impossible_answers = 0;

 private:
  // A stretch of time in which nothing changed at an agent.
  struct Holding {
    absl::Time from;
    absl::Time until = absl::InfiniteFuture();
    absl::Duration date_error;
    bool ignores_evidence = false;
    std::vector<double> weights;  // Of its tables and evidence, for each joint state of the core.
  };
  // By agent, the holdings that an answer may rest on. None if it does not rest on that agent.
  using Candidates = std::vector<std::vector<const Holding*>>;

  bool TableCounts(int agent, const Variable& variable);
  std::vector<double> Weigh(const Model& model, const std::vector<bool>& counts,
                            const Observed& evidence, bool& ignores) const;
  // The agents that `agent` reaches through `part`, that one included.
  std::vector<int> Beyond(int agent, int part) const;
  Candidates Claimed(int agent, const v1::GetStatusResponse& status);
  Candidates Claimed(const v1::Coverage& coverage) const;
  bool Matches(const absl::StatusOr<v1::QueryResponse>& answer,
               const std::vector<double>& weights) const;
  bool AnyMatches(const absl::StatusOr<v1::QueryResponse>& answer, const Candidates& candidates,
                  size_t agent, const std::vector<double>& weights) const;

  Plant& plant_;
  const Topology system_;
  const Model core_;
  std::vector<std::vector<int>> joint_states_;  // Of the core: a state for each variable.
  std::vector<double> prior_;                   // Ones, unless the core is a field's events.
  std::vector<std::vector<Holding>> history_;   // By agent.
};

}  // namespace sepset::testing
