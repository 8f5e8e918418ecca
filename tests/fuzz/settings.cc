// The system file, an agent's config, and addresses. What is read must survive being saved.

#include "agent/config/config.h"
#include "common/base/address.h"
#include "common/topology/system.h"
#include "tests/fuzz/support.h"

namespace sepset::fuzz {
namespace {

void CheckSystem(std::string_view bytes) {
  const std::filesystem::path file = AsFile("system.yaml", bytes);
  const absl::StatusOr<Topology> system = ReadSystem(file);
  if (!system.ok()) return RequireLocated(system.status(), file);
  Require(system->sensing || system->links.size() + 1 == system->agents.size());
  if (system->sensing || !system->local()) return;
  const absl::StatusOr<Topology> again = ReadSystem(AsFile("system.yaml", ToYaml(*system)));
  Require(again.ok(), MessageOf(again.status()));
  Require(again->agents == system->agents && again->links == system->links, ToYaml(*system));
}

void CheckConfig(std::string_view bytes) {
  const std::filesystem::path file = AsFile("agent.yaml", bytes);
  const absl::StatusOr<AgentConfig> config = ReadAgentConfig(file);
  if (!config.ok()) return RequireLocated(config.status(), file);
  const absl::StatusOr<Address> listen = ParseAddress(config->listen);
  Require(listen.ok() && (listen->is_unix() || !config->key.empty()), "TCP without TLS");
  const std::string saved = ToYaml(*config);
  const absl::StatusOr<AgentConfig> again = ReadAgentConfig(AsFile("agent.yaml", saved));
  Require(again.ok(), MessageOf(again.status()));
  Require(again->neighbours == config->neighbours && ToYaml(*again) == saved, saved);
}

void CheckAddress(std::string_view text) {
  const absl::StatusOr<Address> address = ParseAddress(text);
  if (!address.ok()) return RequireReadable(address.status());
  Require(address->is_unix() == address->host.empty());
  Require(address->port >= 0 && address->port <= 65535);
}

}  // namespace
}  // namespace sepset::fuzz

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  sepset::fuzz::CheckSystem({data, size});
  sepset::fuzz::CheckConfig({data, size});
  sepset::fuzz::CheckAddress({data, size});
  return 0;
}
