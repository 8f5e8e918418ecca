#include "coordinator/fleet/namesakes.h"

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/topology/agent_graph.h"

namespace sepset {
namespace {

using Described = v1::DescribeResponse::Variable;
using Descriptions = std::span<const v1::DescribeResponse>;

struct Holder {
  const std::string* agent;
  const Described* variable;
  bool shared;
};

bool SameStates(const Described& a, const Described& b) {
  return std::set(a.states().begin(), a.states().end()) ==
         std::set(b.states().begin(), b.states().end());
}

absl::Status CheckUnsharedOwners(const Topology& system, Descriptions agents) {
  if (system.unshared_owners.empty()) return absl::OkStatus();
  const AgentGraph graph(system);
  for (const auto& [owner, name] : system.unshared_owners) {
    std::vector<std::string_view> names;
    for (const Described& variable : agents[graph.Id(owner)].variables()) {
      names.emplace_back(variable.name());
    }
    if (absl::c_linear_search(names, name)) continue;
    return InvalidArgument("`owners:` names {}, which no link shares and {} does not have{}",
                           Quoted(name), owner, Suggest(name, names));
  }
  return absl::OkStatus();
}

// The copies of one name, of which those that links share are one variable.
absl::Status CheckHolders(const Topology& system, const std::vector<Holder>& holders) {
  std::vector<Holder> real;
  std::ranges::copy_if(holders, std::back_inserter(real),
                       [](const Holder& holder) { return !holder.variable->uniform(); });
  const std::string& name = holders.front().variable->name();
  const bool shared_is_settled =
      system.owners.contains(name) || std::ranges::any_of(real, &Holder::shared);
  for (const Holder& holder : holders) {
    const bool settled =
        holder.shared ? shared_is_settled : system.unshared_owners.contains({*holder.agent, name});
    if (settled || !holder.variable->uniform()) continue;
    const auto source = absl::c_find_if(
        real, [&](const Holder& other) { return SameStates(*holder.variable, *other.variable); });
    if (source == real.end()) continue;
    return InvalidArgument(
        "{0} has only a uniform placeholder for {1}, and no link brings it the table that {2} has; "
        "add {1} to `shared` on the links between them, or if it really is another variable with a "
        "uniform table, say `owners: {{{3}{1}: {0}}}`",
        *holder.agent, name, *source->agent, holder.shared ? "" : *holder.agent + "/");
  }
  return absl::OkStatus();
}

std::vector<std::string> NamesakesOnLinks(const Topology& system, Descriptions agents) {
  std::vector<absl::flat_hash_set<std::string_view>> names(agents.size());
  for (size_t agent = 0; agent < agents.size(); ++agent) {
    for (const auto& variable : agents[agent].variables()) names[agent].insert(variable.name());
  }
  std::vector<std::string> notes;
  const AgentGraph graph(system);
  for (const Topology::Link& link : system.links) {
    const auto [fewer, more] = std::minmax({graph.Id(link.a), graph.Id(link.b)}, [&](int a, int b) {
      return names[a].size() < names[b].size();
    });
    const auto namesake = absl::c_find_if(agents[fewer].variables(), [&](const auto& variable) {
      return names[more].contains(variable.name()) &&
             !std::ranges::binary_search(link.shared, variable.name());
    });
    if (namesake == agents[fewer].variables().end()) continue;
    notes.push_back(
        fmt::format("{} and {} both have {} and do not share it, so it is two variables.", link.a,
                    link.b, Quoted(namesake->name())));
  }
  return notes;
}

// Stations often give their sensors the same names, and those have no children.
std::vector<std::string> HiddenNamesakes(const Topology& system, Descriptions agents) {
  std::map<std::string_view, std::vector<std::string_view>> stations;
  for (const v1::DescribeResponse& agent : agents) {
    for (const Described& variable : agent.variables()) {
      if (variable.has_children()) stations[variable.name()].emplace_back(agent.agent());
    }
  }
  for (const std::string& event : system.sensing->events) stations.erase(event);
  std::vector<std::string> notes;
  for (const auto& [name, holders] : stations) {
    if (holders.size() < 2) continue;
    notes.push_back(fmt::format(
        "{} and {}{} have a hidden variable {}, which counts as a separate one at each. If it is "
        "one disturbance that they all feel, the answers are wrong until it is among the `events`.",
        holders[0], holders[1],
        holders.size() > 2 ? fmt::format(" and {} more", holders.size() - 2) : "", Quoted(name)));
  }
  return notes;
}

}  // namespace

absl::Status CheckLocalPlaceholders(const Topology& system, Descriptions agents) {
  SEPSET_RETURN_IF_ERROR(CheckUnsharedOwners(system, agents));
  absl::flat_hash_set<std::pair<std::string_view, std::string_view>> shared;
  for (const Topology::Link& link : system.links) {
    for (const std::string& name : link.shared) shared.insert({{link.a, name}, {link.b, name}});
  }
  absl::flat_hash_map<std::string_view, std::vector<Holder>> holders;
  std::vector<std::string_view> suspects;  // In the order of the models, so that errors repeat.
  for (const v1::DescribeResponse& agent : agents) {
    for (const Described& variable : agent.variables()) {
      if (variable.uniform() && holders.try_emplace(variable.name()).second) {
        suspects.emplace_back(variable.name());
      }
    }
  }
  for (const v1::DescribeResponse& agent : agents) {
    for (const Described& variable : agent.variables()) {
      const auto found = holders.find(variable.name());
      if (found == holders.end()) continue;
      found->second.push_back(
          {&agent.agent(), &variable, shared.contains({agent.agent(), variable.name()})});
    }
  }
  for (const std::string_view name : suspects) {
    SEPSET_RETURN_IF_ERROR(CheckHolders(system, holders[name]));
  }
  return absl::OkStatus();
}

std::vector<std::string> SuspectNamesakes(const Topology& system, Descriptions agents) {
  return system.sensing ? HiddenNamesakes(system, agents) : NamesakesOnLinks(system, agents);
}

}  // namespace sepset
