// The union of the subnets is acyclic exactly when every node can be marked, where a node is marked
// once it has no unmarked parent, or no unmarked child, at any of its holders.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string>
#include <utility>
#include <vector>

#include "agent/links/neighbourhood.h"

namespace sepset {

// A step of Gossip. Only the arcs of the tables that count are part of the union.
class AcyclicityCheck {
 public:
  using Request = v1::ShareMarksRequest;
  using Response = v1::ShareMarksResponse;

  AcyclicityCheck(const Neighbourhood& neighbourhood, std::vector<bool> uses_own_table);

  v1::Marks MakeMessage(int link);
  absl::Status Receive(int link, const v1::Marks& theirs);
  std::vector<int> TakeChangedLinks();

  // Each subnet is acyclic, so every cycle shows in this list at some agent.
  std::vector<std::string> UnmarkedSharedVariables() const;

 private:
  struct Marking {
    std::vector<VariableId> children;
    int unmarked_parents = 0;
    int unmarked_children = 0;
    int links_with_children = 0;  // Those that have yet to report it childless.
    bool parentless = false;
    bool marked = false;
    int progress = 0;  // As of the last change to what some link is told.
  };

  enum class Mark { kNone, kChildless, kParentless };
  // A path that crosses a link many times takes as many calls, so each carries only the new marks.
  struct LinkMarks {
    std::vector<VariableId> changed;              // Since the link was last told.
    absl::flat_hash_map<VariableId, Mark> known;  // To the neighbour, or on its way there.
    std::vector<std::pair<VariableId, Mark>> made;
    uint32_t delivered = 0;
    uint32_t heard = 0;
  };

  Mark MarkFor(int link, VariableId variable) const;
  bool HasNews(int link);
  void MarkFrom(std::vector<VariableId> candidates);
  void NoteProgress(VariableId variable);

  const Neighbourhood& neighbourhood_;
  std::vector<bool> uses_own_table_;
  std::vector<Marking> nodes_;
  absl::flat_hash_set<std::pair<int, VariableId>> childless_beyond_;
  std::vector<LinkMarks> links_;  // By link.
  std::vector<int> changed_links_;
  bool started_ = false;
};

}  // namespace sepset
