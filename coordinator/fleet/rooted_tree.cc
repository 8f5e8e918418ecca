#include "coordinator/fleet/rooted_tree.h"

#include "common/topology/agent_graph.h"

namespace sepset {
namespace {

RootedTree RootAt(const AgentGraph& graph, int root) {
  RootedTree tree{.order = {root}, .parent = std::vector<int>(graph.size(), -1)};
  for (size_t next = 0; next < tree.order.size(); ++next) {
    const int agent = tree.order[next];
    for (const auto& [child, link] : graph.neighbours(agent)) {
      if (child == root || tree.parent[child] >= 0) continue;
      tree.parent[child] = agent;
      tree.order.push_back(child);
    }
  }
  return tree;
}

// The middle of a longest path, whose one end is the agent farthest from any other.
int Centre(const AgentGraph& graph) {
  const RootedTree tree = RootAt(graph, RootAt(graph, 0).order.back());
  std::vector<int> path;
  for (int agent = tree.order.back(); agent >= 0; agent = tree.parent[agent]) path.push_back(agent);
  return path[(path.size() - 1) / 2];
}

}  // namespace

absl::StatusOr<RootedTree> RootHypertree(const Topology& system, std::string_view root) {
  const AgentGraph graph(system);
  if (root.empty()) return RootAt(graph, Centre(graph));
  SEPSET_ASSIGN_OR_RETURN(const int agent, graph.Find(root));
  return RootAt(graph, agent);
}

}  // namespace sepset
