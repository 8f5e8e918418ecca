#include "coordinator/fleet/rooted_tree.h"

#include <absl/container/flat_hash_map.h>

#include "common/base/suggest.h"
#include "common/base/text.h"

namespace sepset {
namespace {

RootedTree Hang(const std::vector<std::vector<int>>& neighbours, int root) {
  RootedTree tree{.order = {root}, .parent = std::vector<int>(neighbours.size(), -1)};
  for (size_t next = 0; next < tree.order.size(); ++next) {
    const int agent = tree.order[next];
    for (const int child : neighbours[agent]) {
      if (child == root || tree.parent[child] >= 0) continue;
      tree.parent[child] = agent;
      tree.order.push_back(child);
    }
  }
  return tree;
}

// The middle of a longest path, whose one end is the agent farthest from any other.
int Centre(const std::vector<std::vector<int>>& neighbours) {
  const RootedTree tree = Hang(neighbours, Hang(neighbours, 0).order.back());
  std::vector<int> path;
  for (int agent = tree.order.back(); agent >= 0; agent = tree.parent[agent]) path.push_back(agent);
  return path[(path.size() - 1) / 2];
}

}  // namespace

absl::StatusOr<RootedTree> HangHypertree(const System& system, std::string_view root) {
  std::vector<std::string_view> names;
  absl::flat_hash_map<std::string_view, int> ids;
  for (const System::Agent& agent : system.agents) {
    ids[agent.name] = static_cast<int>(names.size());
    names.emplace_back(agent.name);
  }
  std::vector<std::vector<int>> neighbours(names.size());
  for (const System::Link& link : system.links) {
    neighbours[ids.at(link.a)].push_back(ids.at(link.b));
    neighbours[ids.at(link.b)].push_back(ids.at(link.a));
  }
  if (root.empty()) return Hang(neighbours, Centre(neighbours));
  if (ids.contains(root)) return Hang(neighbours, ids.at(root));
  return NotFound("the system has no agent {}{}", Quoted(root), Suggest(root, names));
}

}  // namespace sepset
