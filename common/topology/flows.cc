#include "common/topology/flows.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/topology/agent_graph.h"

namespace sepset {
namespace {

using Forward = Topology::Sensing::Forward;

// Follows each agent's data outward, for as far as it is passed on and listened to.
class FlowPlanner {
 public:
  explicit FlowPlanner(const Topology& system)
      : system_(system),
        graph_(system),
        selective_(graph_.size()),
        needs_(graph_.size()),
        came_from_(graph_.size(), kNobody),
        flows_(system.links.size()) {
    for (const Topology::Link& link : system.links) first_ends_.push_back(graph_.Id(link.a));
  }

  absl::StatusOr<std::vector<Flow>> Plan() && {
    for (const auto& [name, role] : system_.sensing->roles) {
      SEPSET_RETURN_IF_ERROR(AddRole(graph_.Id(name), role));
    }
    for (int source = 0; source < graph_.size(); ++source) SEPSET_RETURN_IF_ERROR(Spread(source));
    return std::move(flows_);
  }

 private:
  static constexpr int kNobody = -1;

  struct Need {
    int agent;
    const char* verb;
  };

  const std::string& Name(int agent) const { return system_.agents[agent].name; }

  absl::Status AddRole(int agent, const Topology::Sensing::Role& role) {
    selective_[agent] = role.listens.has_value();
    for (const std::string& name : role.listens.value_or(std::vector<std::string>())) {
      listens_.emplace(agent, graph_.Id(name));
      needs_[graph_.Id(name)].push_back({agent, "listens to"});
    }
    for (const auto& [neighbour, sources] : role.passes) {
      const int to = graph_.Id(neighbour);
      if (std::ranges::count(graph_.neighbours(agent), to, &AgentGraph::Neighbour::agent) == 0) {
        return InvalidArgument("{} passes data to {}, but they have no link", Name(agent),
                               neighbour);
      }
      for (const std::string& name : sources) {
        if (name == neighbour) {
          return InvalidArgument("{} would count its own data twice, as {} passes it back",
                                 neighbour, Name(agent));
        }
        passes_.emplace(agent, to, graph_.Id(name));
        needs_[graph_.Id(name)].push_back({agent, "passes on"});
      }
    }
    return absl::OkStatus();
  }

  bool Crosses(int source, int from, int to) const {
    if (to == source || (selective_[to] && !listens_.contains({to, source}))) return false;
    return from == source || system_.sensing->forward == Forward::kAll ||
           passes_.contains({from, to, source});
  }

  absl::Status Spread(int source) {
    std::vector<int> reached = {source};
    came_from_[source] = source;
    for (size_t next = 0; next < reached.size(); ++next) {
      const int from = reached[next];
      for (const auto& [to, link] : graph_.neighbours(from)) {
        if (!Crosses(source, from, to)) continue;
        (from == first_ends_[link] ? flows_[link].from_a : flows_[link].from_b).push_back(source);
        if (came_from_[to] == kNobody) {
          came_from_[to] = from;
          reached.push_back(to);
        } else if (system_.sensing->forward == Forward::kFixed) {
          return InvalidArgument(
              "{} would count the data of {} twice: it comes from {} and from {}", Name(to),
              Name(source), Name(came_from_[to]), Name(from));
        }
      }
    }
    for (const auto& [agent, verb] : needs_[source]) {
      if (came_from_[agent] != kNobody) continue;
      return InvalidArgument("{} {} the data of {}, but no link brings it there", Name(agent), verb,
                             Name(source));
    }
    for (const int agent : reached) came_from_[agent] = kNobody;
    return absl::OkStatus();
  }

  const Topology& system_;
  const AgentGraph graph_;
  std::vector<int> first_ends_;                            // By link.
  std::vector<bool> selective_;                            // Whether an agent has `listens`.
  absl::flat_hash_set<std::pair<int, int>> listens_;       // Who, and to whom.
  absl::flat_hash_set<std::tuple<int, int, int>> passes_;  // Who, to whom, and whose data.
  std::vector<std::vector<Need>> needs_;                   // By source.
  std::vector<int> came_from_;                             // For the source being spread.
  std::vector<Flow> flows_;
};

}  // namespace

absl::StatusOr<std::vector<Flow>> PlanFlows(const Topology& system) {
  return FlowPlanner(system).Plan();
}

absl::Status CheckFlows(const Topology& system) {
  const bool filtered = std::ranges::any_of(system.sensing->roles, [](const auto& entry) {
    return entry.second.listens || !entry.second.passes.empty();
  });
  return filtered ? PlanFlows(system).status() : absl::OkStatus();
}

}  // namespace sepset
