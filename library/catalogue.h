// The variables of a whole system, for a caller that owns every agent.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "common/model/vocabulary.h"
#include "sepset/query.h"
#include "sepset/results.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// Several agents hold a copy of a shared variable. The vocabulary counts it once, with the states
// of its home: the copy whose table counts. Immutable, and so thread-safe.
class Catalogue {
 public:
  struct Copy : VariableInfo {
    VariableId id = 0;        // In the vocabulary.
    int agent_index = 0;      // In the topology.
    VariableId local_id = 0;  // In that agent's model.
    // In a sensor field. An event's home is its first copy, as every agent has its prior.
    bool event = false;
    bool undecided = false;  // An event that this agent reports only when it is asked to.
  };
  using Copies = std::vector<const Copy*>;

  // Of compiled agents, in the order of the topology.
  explicit Catalogue(std::span<const v1::DescribeResponse> agents);
  Catalogue(const Catalogue&) = delete;
  Catalogue& operator=(const Catalogue&) = delete;

  const Vocabulary& vocabulary() const { return vocabulary_; }
  // Agent by agent, in the order of each model.
  std::span<const Copy> all() const { return all_; }
  std::span<const Copy> at_agent(int agent) const;
  const Copies& copies(VariableId variable) const { return copies_[variable]; }
  const Copy& home(VariableId variable) const { return *homes_[variable]; }
  // The homes, but every copy of an event.
  const Copies& distinct() const { return distinct_; }

  // The home, or the copy of an event at the agent that is named with it.
  absl::StatusOr<const Copy*> Find(std::string_view name) const;
  // The copies that a query reports, each once.
  absl::StatusOr<Copies> Select(const Query& query) const;
  // Whether the name is of the form "agent/event".
  bool NamesOneCopy(std::string_view name, const Copy& copy) const;

 private:
  void AddCopiesMeant(const Copy& found, std::string_view name, bool every_copy,
                      Copies& selected) const;

  std::vector<Copy> all_;
  std::vector<size_t> agent_starts_;  // In `all_`, and its end.
  std::vector<Copies> copies_;
  Copies homes_;
  Copies distinct_;
  Vocabulary vocabulary_;
};

}  // namespace sepset
