// Graham's reduction: an agent can be a leaf if a single other agent has all the variables that it
// shares. A hypertree exists exactly when removing such leaves, in any order, leaves one agent.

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
  explicit GrahamReduction(const std::vector<AgentVariables>& agents) : agents_(agents) {
    for (int agent = 0; agent < agents.size(); ++agent) {
      remaining_.insert(agent);
      for (const std::string& variable : agents[agent].variables) holders_[variable].insert(agent);
    }
  }

  absl::StatusOr<std::vector<Topology::Link>> Run() && {
    std::vector<Topology::Link> links;
    // An agent can become a leaf only when one of its children is removed, so only the parents of
    // removed agents are tried again.
    for (std::set<int> this_pass = remaining_; !this_pass.empty();) {
      std::set<int> next_pass;
      while (!this_pass.empty()) {
        const int agent = this_pass.extract(std::prev(this_pass.end())).value();
        std::vector<std::string> shared = Shared(agent);
        const std::optional<int> parent = Parent(agent, shared);
        if (!parent) continue;
        remaining_.erase(agent);
        for (const std::string& variable : shared) holders_[variable].erase(agent);
        links.push_back({agents_[*parent].agent, agents_[agent].agent, std::move(shared)});
        (*parent < agent ? this_pass : next_pass).insert(*parent);
      }
      this_pass = std::move(next_pass);
    }
    if (remaining_.size() > 1) return LoopError();
    std::ranges::reverse(links);
    return links;
  }

 private:
  // The variables that `agent` shares with the remaining agents.
  std::vector<std::string> Shared(int agent) const {
    std::vector<std::string> shared;
    for (const std::string& variable : agents_[agent].variables) {
      if (holders_.at(variable).size() > 1) shared.push_back(variable);
    }
    std::ranges::sort(shared);
    return shared;
  }

  // Another remaining agent that has all of `shared`, if there is one.
  std::optional<int> Parent(int agent, const std::vector<std::string>& shared) const {
    const std::set<int>* fewest = &remaining_;
    for (const std::string& name : shared) {
      if (holders_.at(name).size() < fewest->size()) fewest = &holders_.at(name);
    }
    for (const int other : *fewest) {
      const auto held = [&](const std::string& name) { return holders_.at(name).contains(other); };
      if (other != agent && std::ranges::all_of(shared, held)) return other;
    }
    return std::nullopt;
  }

  absl::Status LoopError() const {
    std::string lines;
    for (const int agent : remaining_) {
      lines += fmt::format("  {}: {}\n", agents_[agent].agent, fmt::join(Shared(agent), ", "));
    }
    return InvalidArgument(
        "no hypertree exists, because these agents share variables in a loop:\n{}In a tree, one "
        "of them would be a leaf, with a neighbour that holds all of its line above. Add the "
        "missing variables to such a neighbour, merge two subnets, or rename variables that have "
        "the same name by chance.",
        lines);
  }

  const std::vector<AgentVariables>& agents_;
  std::set<int> remaining_;
  absl::flat_hash_map<std::string_view, std::set<int>> holders_;
};

}  // namespace

absl::StatusOr<std::vector<Topology::Link>> ProposeLinks(
    const std::vector<AgentVariables>& agents) {
  return GrahamReduction(agents).Run();
}

}  // namespace sepset
