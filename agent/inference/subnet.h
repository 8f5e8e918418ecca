// A compiled subnet: its junction tree, a linkage tree for each link, and the engine over them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "agent/compile/structure.h"
#include "common/engine/engine.h"
#include "common/graph/junction_tree.h"

namespace sepset {

// Immutable once shared, and so thread-safe.
class Subnet {
 public:
  // Builds the trees, and allocates no table. `expected_cases` is as in Problem.
  explicit Subnet(Structure structure, double expected_cases = Problem().expected_cases);

  // Fails, with sizes that only the owner may see, if the tables would not fit. A bare graph gets
  // no engine.
  absl::Status CompileEngine(const std::stop_token& stop);

  const Structure& structure() const { return structure_; }
  const Neighbourhood& neighbourhood() const { return *structure_.neighbourhood; }
  const Model& model() const { return neighbourhood().model(); }
  const JunctionTree& junction_tree() const { return junction_tree_; }
  const JunctionTree& linkage_tree(int link) const { return linkage_trees_[link]; }
  // Null until it is compiled.
  const Engine* engine() const { return engine_.get(); }

  // Whether every placeholder is filled. If not, the probability of the evidence means nothing.
  bool complete() const { return structure_.unlinked_placeholders.empty(); }
  // Whether its beliefs may tell how probable the evidence is.
  bool sends_scale() const {
    return complete() && neighbourhood().options().policy.consent.log_evidence;
  }
  // Fails, naming the placeholder to the owner, if one of these variables is connected to one.
  absl::Status CheckAnswerable(std::span<const VariableId> variables) const;

  // The nodes of a bare graph count as binary.
  double table_entries() const { return TableEntries(junction_tree_, state_counts_); }
  // Of the largest belief over any link.
  double belief_entries() const;

 private:
  Structure structure_;
  double expected_cases_;
  std::vector<int> state_counts_;
  std::vector<VariableId> placeholder_of_;  // As ConnectedSources gives them. Empty if complete.
  JunctionTree junction_tree_;
  std::vector<JunctionTree> linkage_trees_;
  std::unique_ptr<Engine> engine_;
};

}  // namespace sepset
