// Graham's reduction: an agent can be a leaf if one other holds all that it shares. Removing such
// agents, in any order, leaves one exactly when there is a hypertree.

#include "coordinator/sectioning/linking.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

namespace sepset {
namespace {

class GrahamReduction {
 public:
  explicit GrahamReduction(const std::vector<Holding>& holdings) : holdings_(holdings) {
    for (int agent = 0; agent < holdings.size(); ++agent) {
      left_.insert(agent);
      for (const std::string& variable : holdings[agent].variables)
        holders_[variable].insert(agent);
    }
  }

  absl::StatusOr<std::vector<Topology::Link>> Run() && {
    std::vector<Topology::Link> links;
    // Only the loss of a child can let an agent become a leaf, so no other is tried again.
    for (std::set<int> due = left_; !due.empty();) {
      std::set<int> later;
      while (!due.empty()) {
        const int agent = due.extract(std::prev(due.end())).value();
        std::vector<std::string> shared = Shared(agent);
        const std::optional<int> parent = Parent(agent, shared);
        if (!parent) continue;
        left_.erase(agent);
        for (const std::string& variable : shared) holders_[variable].erase(agent);
        links.push_back({holdings_[*parent].agent, holdings_[agent].agent, std::move(shared)});
        (*parent < agent ? due : later).insert(*parent);
      }
      due = std::move(later);
    }
    if (left_.size() > 1) return Obstacle();
    std::ranges::reverse(links);
    return links;
  }

 private:
  // With the agents that are left.
  std::vector<std::string> Shared(int agent) const {
    std::vector<std::string> shared;
    for (const std::string& variable : holdings_[agent].variables) {
      if (holders_.at(variable).size() > 1) shared.push_back(variable);
    }
    std::ranges::sort(shared);
    return shared;
  }

  std::optional<int> Parent(int agent, const std::vector<std::string>& shared) const {
    const std::set<int>* fewest = &left_;
    for (const std::string& name : shared) {
      if (holders_.at(name).size() < fewest->size()) fewest = &holders_.at(name);
    }
    for (const int other : *fewest) {
      const auto held = [&](const std::string& name) { return holders_.at(name).contains(other); };
      if (other != agent && std::ranges::all_of(shared, held)) return other;
    }
    return std::nullopt;
  }

  absl::Status Obstacle() const {
    std::string lines;
    for (const int agent : left_) {
      lines += fmt::format("  {}: {}\n", holdings_[agent].agent, fmt::join(Shared(agent), ", "));
    }
    return InvalidArgument(
        "no hypertree exists, because these agents share variables in a loop:\n{}In a tree, one "
        "of them would be a leaf, with a neighbour that holds all of its line above. Add the "
        "missing variables to such a neighbour, merge two subnets, or rename variables that have "
        "the same name by chance.",
        lines);
  }

  const std::vector<Holding>& holdings_;
  std::set<int> left_;
  absl::flat_hash_map<std::string_view, std::set<int>> holders_;
};

}  // namespace

absl::StatusOr<std::vector<Topology::Link>> ProposeLinks(const std::vector<Holding>& holdings) {
  return GrahamReduction(holdings).Run();
}

}  // namespace sepset
