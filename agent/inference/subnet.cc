#include "agent/inference/subnet.h"

#include <algorithm>
#include <utility>

#include "agent/compile/placeholders.h"
#include "common/engine/model_problem.h"
#include "common/model/moral_graph.h"

namespace sepset {
namespace {

// One case's belief must fit in one message.
constexpr double kMaxBeliefEntries = 1 << 24;

}  // namespace

Subnet::Subnet(Structure structure, double expected_cases)
    : structure_(std::move(structure)),
      expected_cases_(expected_cases),
      state_counts_(StateCounts(model())) {
  state_counts_.resize(model().variables.size(), 2);
  if (!complete()) placeholder_of_ = ConnectedSources(model(), structure_.unlinked_placeholders);
  Graph chordal(static_cast<int>(state_counts_.size()), structure_.moral_edges);
  chordal.AddEdges(structure_.fill_ins);
  junction_tree_ = BuildJunctionTree(chordal);
  for (int link = 0; link < neighbourhood().size(); ++link) {
    linkage_trees_.push_back(BuildLinkageTree(chordal, neighbourhood().link(link).shared()));
  }
  if (neighbourhood().options().on_sent) {
    structure_.neighbourhood = neighbourhood().WithLinkages(linkage_trees_);
  }
}

absl::Status Subnet::CheckAnswerable(std::span<const VariableId> variables) const {
  if (complete()) return absl::OkStatus();
  for (const VariableId variable : variables) {
    if (placeholder_of_[variable] < 0) continue;
    return WithContext(model().variables[variable].name + " cannot be answered",
                       UnfilledPlaceholder(neighbourhood(), placeholder_of_[variable]));
  }
  return absl::OkStatus();
}

double Subnet::belief_entries() const {
  double largest = 0;
  for (const JunctionTree& tree : linkage_trees_) {
    largest = std::max(largest, TableEntries(tree, state_counts_));
  }
  return largest;
}

absl::Status Subnet::CompileEngine(const std::stop_token& stop) {
  if (model().kind == Model::Kind::kBareGraph) return absl::OkStatus();
  Problem problem = ProblemOf(model(), junction_tree_, structure_.uses_own_table);
  problem.root_link = structure_.parent;
  problem.expected_cases = expected_cases_;
  problem.stop = stop;
  problem.belief_order.resize(state_counts_.size());
  for (const VariableId variable : neighbourhood().shared()) {
    problem.belief_order[variable] = StatesByName(model().variables[variable]);
  }
  for (const JunctionTree& tree : linkage_trees_) problem.links.push_back({tree});

  if (belief_entries() > kMaxBeliefEntries) {
    return ResourceExhausted(
        "a belief over one of its links would have {:.3g} entries and take {:.3g} GB of memory, "
        "where the limit is {:.0f} entries; share fewer variables",
        belief_entries(), belief_entries() * sizeof(double) / 1e9, kMaxBeliefEntries);
  }
  SEPSET_ASSIGN_OR_RETURN(engine_, Engine::Compile(problem, neighbourhood().options().memory));
  return absl::OkStatus();
}

}  // namespace sepset
