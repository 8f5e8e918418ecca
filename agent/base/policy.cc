#include "agent/base/policy.h"

#include <absl/container/flat_hash_set.h>

#include "common/base/suggest.h"
#include "common/topology/agent_graph.h"

namespace sepset {

std::vector<Policy> LocalPolicies(const Topology& system) {
  constexpr Policy::Consent kEverything{
      .published_method = true, .owner_overrides = true, .batches = true, .log_evidence = true};
  std::vector<Policy> policies(system.agents.size(), {.consent = kEverything});
  if (system.sensing) {
    for (Policy& policy : policies) policy.events = system.sensing->events;
  }
  const AgentGraph graph(system);
  for (const Topology::Link& link : system.links) {
    const std::vector<std::string>& shared = system.sensing ? system.sensing->events : link.shared;
    policies[graph.Id(link.a)].shared[link.b] = shared;
    policies[graph.Id(link.b)].shared[link.a] = shared;
  }
  return policies;
}

absl::Status CheckPolicy(const Policy& policy, const Model& model) {
  std::vector<std::string_view> in_order;
  in_order.reserve(model.variables.size());
  for (const Variable& variable : model.variables) in_order.emplace_back(variable.name);
  const absl::flat_hash_set<std::string_view> names(in_order.begin(), in_order.end());
  for (const std::string& name : policy.events) {
    if (names.contains(name)) continue;
    return InvalidArgument("{} is one of the events, but the model has no such variable{}", name,
                           Suggest(name, in_order));
  }
  for (const auto& [neighbour, shared] : policy.shared) {
    for (const std::string& name : shared) {
      if (names.contains(name)) continue;
      return InvalidArgument("the link to {} shares {}, but the model has no such variable{}",
                             neighbour, name, Suggest(name, in_order));
    }
  }
  return absl::OkStatus();
}

}  // namespace sepset
