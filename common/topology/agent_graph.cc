#include "common/topology/agent_graph.h"

#include "common/base/suggest.h"
#include "common/base/text.h"

namespace sepset {

AgentGraph::AgentGraph(const Topology& system)
    : system_(system), neighbours_(system.agents.size()) {
  for (const Topology::Agent& agent : system.agents) ids_.emplace(agent.name, ids_.size());
  for (int link = 0; link < system.links.size(); ++link) {
    const int a = Id(system.links[link].a);
    const int b = Id(system.links[link].b);
    neighbours_[a].push_back({b, link});
    neighbours_[b].push_back({a, link});
  }
}

absl::StatusOr<int> AgentGraph::Find(std::string_view name) const {
  if (const auto found = ids_.find(name); found != ids_.end()) return found->second;
  std::vector<std::string_view> names;
  names.reserve(ids_.size());
  for (const Topology::Agent& agent : system_.agents) names.emplace_back(agent.name);
  return NotFound("the system has no agent {}{}", Quoted(name), Suggest(name, names));
}

}  // namespace sepset
