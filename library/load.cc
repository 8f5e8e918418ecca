// The ways to make a System: each starts agents in this process, and compiles them.
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/text.h"
#include "common/base/threads.h"
#include "common/model/network.h"
#include "common/model/read_model.h"
#include "common/topology/system.h"
#include "coordinator/fleet/in_process_fleet.h"
#include "library/system_impl.h"

namespace sepset {
namespace {

using Models = std::map<std::string, Model>;

absl::StatusOr<System> StartAndCompile(Topology topology, Models models,
                                       const LoadOptions& options) {
  if (options.threads < 0 || !(options.expected_cases >= 0)) {
    return InvalidArgument("neither the threads nor the expected cases can be negative");
  }
  // The fleet keeps its token, and must not see a request to stop that comes after the loading.
  std::stop_source loading;
  const std::stop_callback forward(options.stop, [&] { loading.request_stop(); });
  const auto load = [&]() -> absl::StatusOr<System> {
    SEPSET_ASSIGN_OR_RETURN(RootedTree tree, RootHypertree(topology));
    // Nothing in this process can go silent, so there is no reason to give up on a slow call.
    const Fleet::Options start{.timeout = absl::Hours(24 * 365), .stop = loading.get_token()};
    SEPSET_ASSIGN_OR_RETURN(std::shared_ptr<const Fleet> fleet,
                            StartInProcess(std::move(topology), start, std::move(models)));
    const double cases = std::isinf(options.expected_cases) ? 0 : options.expected_cases;
    SEPSET_RETURN_IF_ERROR(CompileForInference(*fleet, tree, {.expected_cases = cases}));
    return AttachSystem(std::move(fleet), std::move(tree), options.threads);
  };
  const bool limited = ThreadLimit::Resolve(options.threads) < ThreadLimit::Resolve(0);
  absl::StatusOr<System> system = limited ? tbb::task_arena(options.threads).execute(load) : load();
  return loading.stop_requested() ? StoppedError() : system;
}

absl::Status AgentsAreDaemons() {
  return InvalidArgument(
      "the agents are running daemons, and only agents that are models can be loaded");
}

}  // namespace

absl::StatusOr<Network> ReadNetwork(const std::filesystem::path& file) {
  SEPSET_ASSIGN_OR_RETURN(const Model model, ReadModel(file));
  if (model.kind == Model::Kind::kNetwork) return ToNetwork(model);
  return InvalidArgument("{} is a bare graph, which has no probabilities", file.string());
}

absl::StatusOr<System> System::Load(const std::filesystem::path& file, const LoadOptions& options) {
  SEPSET_ASSIGN_OR_RETURN(Topology topology, ReadSystem(file));
  if (!topology.local()) return WithContext(file.string(), AgentsAreDaemons());
  return StartAndCompile(std::move(topology), {}, options);
}

absl::StatusOr<System> System::Create(const Network& network, const LoadOptions& options,
                                      const std::string& agent) {
  if (agent.empty() || !IsUtf8(agent)) return CheckAgentName(agent);
  Models models;
  SEPSET_ASSIGN_OR_RETURN(models[agent], ToModel(network));
  return StartAndCompile({.agents = {{.name = agent}}}, std::move(models), options);
}

absl::StatusOr<System> System::Create(const Topology& topology,
                                      const std::map<std::string, Network>& networks,
                                      const LoadOptions& options) {
  Models models;
  for (const Topology::Agent& agent : topology.agents) {
    if (!agent.address.empty()) return AgentsAreDaemons();
    const auto network = networks.find(agent.name);
    if (network == networks.end()) {
      if (agent.model.empty()) return InvalidArgument("{} has no model", Quoted(agent.name));
      continue;
    }
    absl::StatusOr<Model> model = ToModel(network->second);
    if (!model.ok()) return WithContext(agent.name, model.status());
    models[agent.name] = *std::move(model);
  }
  for (const auto& [agent, network] : networks) {
    if (!models.contains(agent)) return NotFound("the topology has no agent {}", Quoted(agent));
  }
  // By way of text, so that a topology passes the very checks that a system file does.
  SEPSET_ASSIGN_OR_RETURN(Topology checked, ParseSystem(ToJson(topology)));
  for (size_t agent = 0; agent < checked.agents.size(); ++agent) {
    checked.agents[agent].model = topology.agents[agent].model;
  }
  return StartAndCompile(std::move(checked), std::move(models), options);
}

}  // namespace sepset
