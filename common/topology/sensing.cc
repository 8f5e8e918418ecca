#include "common/topology/sensing.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

#include "common/base/suggest.h"
#include "common/base/text.h"

namespace sepset {
namespace {

using Sensing = System::Sensing;
using Names = std::vector<std::string>;

bool Has(const Names& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

absl::Status CheckAmong(const std::string& name, const Names& known, std::string_view noun,
                        const Yaml& where) {
  if (Has(known, name)) return absl::OkStatus();
  return where.Error("there is no {} {}{}", noun, Quoted(name), Suggest(name, known));
}

absl::StatusOr<Names> ReadAmong(const Yaml& yaml, const Names& known, std::string_view noun) {
  SEPSET_ASSIGN_OR_RETURN(Names names, yaml.Names());
  for (const std::string& name : names) SEPSET_RETURN_IF_ERROR(CheckAmong(name, known, noun, yaml));
  return names;
}

// A key that is absent keeps its value in `policy`.
absl::StatusOr<Sensing::SendPolicy> ReadSendPolicy(const Yaml& yaml, Sensing::SendPolicy policy) {
  SEPSET_RETURN_IF_ERROR(yaml.CheckKeys({"threshold", "messages_per_second", "bytes_per_second"}));
  for (const auto& [key, value] : {std::pair("threshold", &policy.threshold),
                                   std::pair("messages_per_second", &policy.messages_per_second),
                                   std::pair("bytes_per_second", &policy.bytes_per_second)}) {
    if (!yaml[key].present()) continue;
    SEPSET_ASSIGN_OR_RETURN(*value, yaml[key].Number());
    if (*value < 0) return yaml[key].Error("\"{}\" cannot be negative; 0 means no limit", key);
  }
  return policy;
}

absl::StatusOr<Sensing::Role> ReadRole(const Yaml& yaml, const Sensing& sensing,
                                       const Names& agents) {
  SEPSET_RETURN_IF_ERROR(yaml.CheckKeys({"decides", "listens", "passes", "send"}));
  Sensing::Role role;
  if (yaml["decides"].present()) {
    SEPSET_ASSIGN_OR_RETURN(role.decides, ReadAmong(yaml["decides"], sensing.events, "event"));
  }
  if (yaml["listens"].present()) {
    SEPSET_ASSIGN_OR_RETURN(role.listens, ReadAmong(yaml["listens"], agents, "agent"));
  }
  if (yaml["send"].present()) {
    SEPSET_ASSIGN_OR_RETURN(role.send, ReadSendPolicy(yaml["send"], sensing.send));
  }
  SEPSET_ASSIGN_OR_RETURN(const auto filters, yaml["passes"].Entries());
  for (const auto& [neighbour, list] : filters) {
    if (sensing.forward != Sensing::Forward::kFixed) {
      return list.Error("\"passes\" needs \"forward: fixed\"");
    }
    SEPSET_RETURN_IF_ERROR(CheckAmong(neighbour, agents, "agent", list));
    SEPSET_ASSIGN_OR_RETURN(role.passes[neighbour], ReadAmong(list, agents, "agent"));
  }
  return role;
}

// Follows each agent's data outward, for as far as it is passed on and listened to.
class FlowPlanner {
 public:
  explicit FlowPlanner(const System& system)
      : system_(system),
        roles_(system.agents.size()),
        ways_(system.agents.size()),
        flows_(system.links.size()) {
    for (const System::Agent& agent : system.agents) ids_.emplace(agent.name, ids_.size());
    for (const auto& [name, role] : system.sensing->roles) roles_[ids_.at(name)] = role;
    for (size_t link = 0; link < system.links.size(); ++link) {
      const int a = ids_.at(system.links[link].a);
      const int b = ids_.at(system.links[link].b);
      ways_[a].push_back({b, &flows_[link].from_a});
      ways_[b].push_back({a, &flows_[link].from_b});
    }
  }

  absl::StatusOr<std::vector<Flow>> Plan() && {
    SEPSET_RETURN_IF_ERROR(CheckFilters());
    for (int source = 0; source < ways_.size(); ++source) SEPSET_RETURN_IF_ERROR(Spread(source));
    return std::move(flows_);
  }

 private:
  static constexpr int kNobody = -1;

  struct Way {
    int to;
    std::vector<int>* sources;
  };

  const std::string& Name(int agent) const { return system_.agents[agent].name; }

  absl::Status CheckFilters() const {
    for (int agent = 0; agent < ways_.size(); ++agent) {
      for (const auto& [neighbour, sources] : roles_[agent].passes) {
        if (std::ranges::count(ways_[agent], ids_.at(neighbour), &Way::to) == 0) {
          return InvalidArgument("{} passes data to {}, but they have no link", Name(agent),
                                 neighbour);
        }
        if (!Has(sources, neighbour)) continue;
        return InvalidArgument("{} would count its own data twice, as {} passes it back", neighbour,
                               Name(agent));
      }
    }
    return absl::OkStatus();
  }

  bool Crosses(int source, int from, int to) const {
    if (to == source || (roles_[to].listens && !Has(*roles_[to].listens, Name(source)))) {
      return false;
    }
    if (from == source || system_.sensing->forward == Sensing::Forward::kAll) return true;
    const auto filter = roles_[from].passes.find(Name(to));
    return filter != roles_[from].passes.end() && Has(filter->second, Name(source));
  }

  absl::Status Spread(int source) {
    std::vector<int> came_from(ways_.size(), kNobody);
    std::vector<int> reached = {source};
    came_from[source] = source;
    for (size_t next = 0; next < reached.size(); ++next) {
      const int from = reached[next];
      for (const auto& [to, sources] : ways_[from]) {
        if (!Crosses(source, from, to)) continue;
        sources->push_back(source);
        if (came_from[to] == kNobody) {
          came_from[to] = from;
          reached.push_back(to);
        } else if (system_.sensing->forward == Sensing::Forward::kFixed) {
          return InvalidArgument(
              "{} would count the data of {} twice: it comes from {} and from {}", Name(to),
              Name(source), Name(came_from[to]), Name(from));
        }
      }
    }
    for (int agent = 0; agent < ways_.size(); ++agent) {
      if (came_from[agent] == kNobody) SEPSET_RETURN_IF_ERROR(CheckUnneeded(source, agent));
    }
    return absl::OkStatus();
  }

  absl::Status CheckUnneeded(int source, int agent) const {
    const Sensing::Role& role = roles_[agent];
    const bool listens = role.listens && Has(*role.listens, Name(source));
    const auto names_it = [&](const auto& filter) { return Has(filter.second, Name(source)); };
    if (!listens && std::ranges::none_of(role.passes, names_it)) return absl::OkStatus();
    return InvalidArgument("{} {} the data of {}, but no link brings it there", Name(agent),
                           listens ? "listens to" : "passes on", Name(source));
  }

  const System& system_;
  absl::flat_hash_map<std::string_view, int> ids_;
  std::vector<Sensing::Role> roles_;
  std::vector<std::vector<Way>> ways_;
  std::vector<Flow> flows_;
};

}  // namespace

absl::StatusOr<Sensing> ReadSensing(const Yaml& yaml, const System& system) {
  SEPSET_RETURN_IF_ERROR(yaml.CheckKeys({"events", "forward", "send", "agents"}));
  Sensing sensing;
  SEPSET_ASSIGN_OR_RETURN(sensing.events, yaml["events"].Names());
  if (sensing.events.empty()) return yaml.Error("\"sensing\" needs a list of \"events\"");
  if (yaml["forward"].present()) {
    SEPSET_ASSIGN_OR_RETURN(const int choice, yaml["forward"].Choice({"all", "own", "fixed"}));
    sensing.forward = static_cast<Sensing::Forward>(choice);
  }
  SEPSET_ASSIGN_OR_RETURN(sensing.send, ReadSendPolicy(yaml["send"], {}));

  Names agents;
  agents.reserve(system.agents.size());
  for (const System::Agent& agent : system.agents) agents.push_back(agent.name);
  SEPSET_ASSIGN_OR_RETURN(const auto roles, yaml["agents"].Entries());
  for (const auto& [agent, entry] : roles) {
    SEPSET_RETURN_IF_ERROR(CheckAmong(agent, agents, "agent", entry));
    SEPSET_ASSIGN_OR_RETURN(sensing.roles[agent], ReadRole(entry, sensing, agents));
  }
  return sensing;
}

absl::StatusOr<std::vector<Flow>> PlanFlows(const System& system) {
  return FlowPlanner(system).Plan();
}

}  // namespace sepset
