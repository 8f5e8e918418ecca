#include "coordinator/fleet/sensing.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "common/topology/flows.h"

namespace sepset {
namespace {

// The agents in name order, as messages list them.
class AgentPlaces {
 public:
  explicit AgentPlaces(const Topology& system) : places_(system.agents.size()) {
    std::map<std::string_view, int> by_name;
    for (const Topology::Agent& agent : system.agents) by_name.emplace(agent.name, by_name.size());
    int place = 0;
    for (const auto& [name, agent] : by_name) {
      (names_ += place == 0 ? "" : " ") += name;
      places_[agent] = place++;
    }
  }

  const std::string& names() const { return names_; }

  // `agents` are numbered as in the system.
  std::string Bits(std::span<const int> agents) const {
    std::string bits((places_.size() + 7) / 8, 0);
    for (const int agent : agents) {
      char& byte = bits[places_[agent] / 8];
      byte = static_cast<char>(byte | 1 << places_[agent] % 8);
    }
    return bits;
  }

 private:
  std::string names_;
  std::vector<int> places_;
};

v1::Sensing SettingsOf(const Topology& system, const std::string& agent) {
  const Topology::Sensing& sensing = *system.sensing;
  const auto found = sensing.roles.find(agent);
  const auto role = found == sensing.roles.end() ? Topology::Sensing::Role() : found->second;
  v1::Sensing settings;
  settings.mutable_events()->Assign(sensing.events.begin(), sensing.events.end());
  for (const std::string& event : role.decides.value_or(sensing.events))
    settings.add_decides(event);
  const Topology::Sensing::SendPolicy policy = role.send.value_or(sensing.send);
  settings.set_threshold(policy.threshold);
  settings.set_messages_per_second(policy.messages_per_second);
  settings.set_bytes_per_second(policy.bytes_per_second);
  return settings;
}

// Has the agents send level by level, inward and then outward. Data then crosses a deep field with
// two calls to each agent, where plain rounds would need one for each level. Failures are ignored
// here, since the next round finds them again.
void Sweep(const Fleet& fleet, Transport& control, const RootedTree& tree, const Message& request) {
  constexpr size_t kFewestLevels = 4;
  std::vector<std::vector<int>> levels;
  std::vector<size_t> depth(fleet.size());
  for (const int agent : tree.order) {
    if (agent != tree.root()) depth[agent] = depth[tree.parent[agent]] + 1;
    levels.resize(depth[agent] + 1);
    levels.back().push_back(agent);
  }
  if (levels.size() < kFewestLevels) return;
  const auto send = [&](const std::vector<int>& level) {
    fleet.TrySome<v1::CommunicateResponse>(control, level, Same(request));
  };
  std::for_each(levels.rbegin() + 1, levels.rend(), send);
  std::for_each(levels.begin() + 1, levels.end(), send);
}

}  // namespace

absl::Status AddSensing(const Topology& system, std::vector<v1::ConfigureRequest>& configurations) {
  SEPSET_ASSIGN_OR_RETURN(const std::vector<Flow> flows, PlanFlows(system));
  const AgentPlaces places(system);
  std::map<std::string_view, v1::Sensing*> by_name;
  for (v1::ConfigureRequest& request : configurations) {
    *request.mutable_sensing() = SettingsOf(system, request.agent());
    request.mutable_sensing()->set_agents(places.names());
    by_name[request.agent()] = request.mutable_sensing();
    for (v1::ConfigureRequest::Link& link : *request.mutable_links()) {
      *link.mutable_shared() = request.sensing().events();
    }
  }

  // The digest covers all that two agents must agree on. It is a sum, so that the order of the
  // system file does not matter.
  const std::hash<std::string> hash;
  uint64_t digest = hash(places.names());
  for (const std::string& event : system.sensing->events) digest += hash("event " + event);
  // Each agent's links are in the system's order.
  const auto add = [&](const auto& from, const auto& to, const auto& passes, const auto& takes) {
    v1::Sensing::Filter& filter = *by_name.at(from)->add_filters();
    filter.set_passes(places.Bits(passes));
    filter.set_takes(places.Bits(takes));
    digest += hash(fmt::format("flow {} {} {}", from, to, filter.passes()));
  };
  for (size_t link = 0; link < flows.size(); ++link) {
    add(system.links[link].a, system.links[link].b, flows[link].from_a, flows[link].from_b);
    add(system.links[link].b, system.links[link].a, flows[link].from_b, flows[link].from_a);
  }
  for (const auto& [name, settings] : by_name) settings->set_field(digest);
  return absl::OkStatus();
}

// A message may make work for an agent that has already answered in its round. So all is quiet only
// when a whole round has passed in which no agent's count of messages rose.
absl::StatusOr<EvidenceTrouble> Settle(const Fleet& fleet, Transport& transport,
                                       const RootedTree& tree, uint64_t batch) {
  SkipUnreachable control(transport);
  v1::CommunicateRequest request;
  request.set_batch(batch);
  std::vector<absl::Status> failures;
  EvidenceTrouble trouble;
  // An offer, a request and the data take a round each, on every link of a path.
  const int enough_rounds = 3 * fleet.size() + 3;
  uint64_t last_messages = 0;
  for (int round = 1;; ++round) {
    const auto responses = fleet.TryEach<v1::CommunicateResponse>(control, Same(request));
    request.clear_unreachable();
    for (const auto& [agent, cause] : control.absent()) request.add_unreachable(agent);
    failures.clear();
    trouble = {};
    uint64_t messages = 0;
    bool pending = false;
    for (int agent = 0; agent < fleet.size(); ++agent) {
      if (!responses[agent].ok()) {
        failures.push_back(responses[agent].status());
        continue;
      }
      trouble.Add(*responses[agent]);
      messages += responses[agent]->messages();
      pending |= responses[agent]->pending();
      for (const std::string& neighbour : responses[agent]->unreachable()) {
        if (control.absent().contains(neighbour)) continue;
        failures.push_back(
            Unavailable("{} could not send to {}: `sepset-agent status` there gives the cause",
                        fleet.name(agent), neighbour));
      }
    }
    const bool quiet = std::exchange(last_messages, messages) == messages && !pending && round > 1;
    if (quiet || (batch == 0 && round == enough_rounds)) break;
    // The first round has shown who is absent.
    if (round == 1) Sweep(fleet, control, tree, request);
  }
  absl::Status status = Fleet::Combine(failures);
  if (status.ok()) return trouble;
  if (batch != 0 || last_messages == 0) return status;
  return Unavailable("{}\nthe other agents have communicated, and their answers say what is stale",
                     MessageOf(status));
}

void SkipUnreachable::CallAll(std::span<Call> calls, absl::Time deadline) {
  std::vector<Call> made;
  std::ranges::copy_if(calls, std::back_inserter(made),
                       [&](const Call& call) { return !absent_.contains(call.agent); });
  transport_.CallAll(made, deadline);
  auto result = made.begin();
  for (Call& call : calls) {
    const auto known = absent_.find(call.agent);
    call.status = known == absent_.end() ? (result++)->status : known->second;
    if (absl::IsUnavailable(call.status)) absent_.emplace(call.agent, call.status);
  }
}

}  // namespace sepset
