#include "common/topology/sensing.h"

#include <set>
#include <utility>

#include "common/base/suggest.h"
#include "common/base/text.h"

namespace sepset {
namespace {

using Sensing = Topology::Sensing;
using Names = std::vector<std::string>;
using Known = std::set<std::string>;

absl::Status CheckAmong(const std::string& name, const Known& known, std::string_view noun,
                        const Yaml& where) {
  if (known.contains(name)) return absl::OkStatus();
  return where.Error("there is no {} {}{}", noun, Quoted(name), Suggest(name, known));
}

absl::StatusOr<Names> ReadAmong(const Yaml& yaml, const Known& known, std::string_view noun) {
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
                                       const Known& agents) {
  SEPSET_RETURN_IF_ERROR(yaml.CheckKeys({"decides", "listens", "passes", "send"}));
  Sensing::Role role;
  if (yaml["decides"].present()) {
    const Known events(sensing.events.begin(), sensing.events.end());
    SEPSET_ASSIGN_OR_RETURN(role.decides, ReadAmong(yaml["decides"], events, "event"));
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

}  // namespace

absl::StatusOr<Sensing> ReadSensing(const Yaml& yaml, const Known& agents) {
  SEPSET_RETURN_IF_ERROR(yaml.CheckKeys({"events", "forward", "send", "agents"}));
  Sensing sensing;
  SEPSET_ASSIGN_OR_RETURN(sensing.events, yaml["events"].Names());
  if (sensing.events.empty()) return yaml.Error("\"sensing\" needs a list of \"events\"");
  if (yaml["forward"].present()) {
    SEPSET_ASSIGN_OR_RETURN(const int choice, yaml["forward"].Choice({"all", "own", "fixed"}));
    sensing.forward = static_cast<Sensing::Forward>(choice);
  }
  SEPSET_ASSIGN_OR_RETURN(sensing.send, ReadSendPolicy(yaml["send"], {}));

  SEPSET_ASSIGN_OR_RETURN(const auto roles, yaml["agents"].Entries());
  for (const auto& [agent, entry] : roles) {
    SEPSET_RETURN_IF_ERROR(CheckAmong(agent, agents, "agent", entry));
    SEPSET_ASSIGN_OR_RETURN(sensing.roles[agent], ReadRole(entry, sensing, agents));
  }
  return sensing;
}

}  // namespace sepset
