#include "coordinator/cluster/agent_configs.h"

#include <algorithm>
#include <set>
#include <vector>

#include "agent/config/config.h"
#include "common/base/input_file.h"
#include "common/base/paths.h"
#include "common/topology/cluster_folder.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

using Stores = std::map<std::string, fs::path>;  // By agent.

std::string ModelStampLine(const fs::path& model) {
  std::error_code missing;
  return fmt::format("# The model's size and time: {} {}\n", fs::file_size(model, missing),
                     fs::last_write_time(model, missing).time_since_epoch().count());
}

Stores AssignStores(const Topology& system, const ConfigFiles& earlier) {
  Stores stores;
  std::set<fs::path> taken;
  const auto assign = [&](const std::string& agent, const fs::path& store) {
    if (taken.insert(store).second) stores[agent] = store;
  };
  std::map<fs::path, std::vector<std::string>> added;  // By model.
  ConfigFiles removed = earlier;
  for (const Topology::Agent& agent : system.agents) {
    if (const auto kept = removed.extract(agent.name)) {
      assign(agent.name, kept.mapped().store);
    } else {
      added[AbsolutePath(agent.model)].push_back(agent.name);
    }
  }
  std::map<fs::path, std::vector<fs::path>> spare;  // By model.
  for (const auto& [name, config] : removed) spare[config.model].push_back(config.store);
  for (const auto& [model, agents] : added) {
    if (agents.size() == 1 && spare[model].size() == 1) assign(agents[0], spare[model][0]);
  }
  for (const auto& [name, config] : removed) taken.insert(config.store);
  for (const Topology::Agent& agent : system.agents) {
    // If the usual name is taken, add a '+', which no agent's name can contain.
    for (std::string stem = agent.name; !stores.contains(agent.name); stem += '+') {
      assign(agent.name, stem + ".state");
    }
  }
  return stores;
}

ConfigFiles MakeConfigs(const Topology& system, const fs::path& folder, int threads,
                        const Stores& stores) {
  ConfigFiles configs;
  const std::vector<Policy> policies = LocalPolicies(system);
  for (size_t i = 0; i < system.agents.size(); ++i) {
    const std::string& name = system.agents[i].name;
    const fs::path store = stores.empty() ? fs::path() : stores.at(name);
    AgentConfig config{.name = name,
                       .model = AbsolutePath(system.agents[i].model),
                       .listen = AddressIn(folder, name, kControlSocket),
                       .consent = policies[i].consent,
                       .events = policies[i].events,
                       .owner = {.socket = SocketIn(folder, name, kOwnerSocket)},
                       .threads = threads,
                       .log = {.level = store.empty() ? "off" : "info"}};
    if (!store.empty()) config.state = folder / store;
    for (const auto& [neighbour, shared] : policies[i].shared) {
      config.neighbours[neighbour] = {.address = AddressIn(folder, neighbour, kControlSocket),
                                      .shared = shared};
    }
    configs[name] = {ModelStampLine(config.model) + ToYaml(config), config.model, store, threads};
  }
  return configs;
}

}  // namespace

std::string AddressIn(const fs::path& folder, const std::string& agent, const char* socket) {
  return "unix:" + SocketIn(folder, agent, socket).string();
}

ConfigFiles ReadConfigs(const fs::path& folder) {
  constexpr size_t kMaxConfigBytes = 256 << 20;
  ConfigFiles configs;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
    const std::string name = entry.path().stem();
    if (entry.path() != ConfigIn(folder, name)) continue;
    // A damaged config only means that its agent is started again.
    const AgentConfig config = ReadAgentConfig(entry.path()).value_or(AgentConfig());
    configs[name] = {.text = ReadText(entry.path(), kMaxConfigBytes).value_or(""),
                     .model = config.model,
                     .store = config.state.value_or(name + ".state").filename(),
                     .threads = config.threads};
  }
  return configs;
}

ConfigFiles TemporaryConfigs(const Topology& system, const fs::path& folder, int threads) {
  return MakeConfigs(system, folder, threads, {});
}

ConfigFiles PersistentConfigs(const Topology& system, const fs::path& folder, int threads,
                              const ConfigFiles& earlier) {
  return MakeConfigs(system, folder, threads, AssignStores(system, earlier));
}

const std::string* AgentWithStore(const ConfigFiles& configs, const fs::path& store) {
  const auto found =
      std::ranges::find_if(configs, [&](const auto& entry) { return entry.second.store == store; });
  return found == configs.end() ? nullptr : &found->first;
}

}  // namespace sepset
