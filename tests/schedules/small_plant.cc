#include "tests/schedules/small_plant.h"

namespace sepset::testing {

Vendors SmallVendors(Mode mode) {
  Vendors vendors;
  for (const std::string name : {"a", "b", "c"}) {
    const double yes = name == "a" || mode == Mode::kSensing ? SmallPlant::kPrior : 0.5;
    vendors.Add(name, {.variables = {{"x", {"no", "yes"}, {}, {1 - yes, yes}},
                                     {"sensor", {"low", "high"}, {0}, {0.9, 0.1, 0.2, 0.8}},
                                     {"secret", {"off", "on"}, {}, {0.9, 0.1}}}});
  }
  vendors.system.links = {{"a", "b", {"x"}}, {"b", "c", {"x"}}};
  if (mode == Mode::kSensing) {
    vendors.system.sensing = {.events = {"x"}};
    for (Topology::Link& link : vendors.system.links) link.shared.clear();
  }
  return vendors;
}

absl::Status SmallPlant::Compile(const CompileOptions& options) {
  return CompileSystem(*Coordinator(system), Value(RootHypertree(system, system.agents[0].name)),
                       options)
      .status();
}

absl::StatusOr<EvidenceTrouble> SmallPlant::Communicate(bool explain) {
  return CommunicateLive(*Coordinator(system), Value(RootHypertree(system)), explain);
}

std::vector<std::string> SmallPlant::Stale(int agent) {
  const v1::QueryResponse answer = Value(Query(agent));
  std::vector<std::string> agents;
  agents.reserve(answer.stale_size());
  for (const v1::Stale& part : answer.stale()) agents.push_back(part.agent());
  return agents;
}

v1::DescribeResponse SmallPlant::Describe(int agent) {
  return Value(CallAs<v1::DescribeResponse>(Caller::Role::kOwner, agent, v1::DescribeRequest()));
}

}  // namespace sepset::testing
