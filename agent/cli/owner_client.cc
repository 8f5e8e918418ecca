#include "agent/cli/owner_client.h"

#include <absl/time/clock.h>

#include <cstdlib>

#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/topology/cluster_folder.h"
#include "common/topology/system.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<fs::path> ClusterConfig(const std::string& system_file, const std::string& agent) {
  SEPSET_ASSIGN_OR_RETURN(const fs::path folder, ClusterFolder(system_file));
  fs::path path = folder / (agent + ".yaml");
  if (CheckAgentName(agent).ok() && fs::exists(path)) return path;

  SEPSET_ASSIGN_OR_RETURN(const System system, ReadSystem(system_file));
  std::vector<std::string> names;
  names.reserve(system.agents.size());
  for (const System::Agent& each : system.agents) names.push_back(each.name);
  if (std::ranges::count(names, agent) == 0) {
    return NotFound("{} has no agent {}{}", system_file, Quoted(agent), Suggest(agent, names));
  }
  if (!system.local()) {
    return InvalidArgument("the agents of {} are run by their vendors; use --config", system_file);
  }
  return NotFound("{} is not running; start it with `sepset up {}`", agent, system_file);
}

}  // namespace

std::vector<Option> ConfigFlags::Options(std::vector<Option> own) {
  own.push_back({"-c,--config", &config,
                 "The agent's configuration (default: $SEPSET_AGENT_CONFIG, or agent.yaml)",
                 "FILE"});
  own.push_back({"--system", &system, "Or a system that `sepset up` has started", "FILE"});
  own.push_back({"--agent", &agent, "Which of that system's agents", "NAME"});
  return own;
}

absl::StatusOr<AgentConfig> ConfigFlags::Read() const {
  if (system.empty() != agent.empty()) return InvalidArgument("--system and --agent go together");
  if (!system.empty()) {
    if (!config.empty()) return InvalidArgument("give --config or --system, not both");
    SEPSET_ASSIGN_OR_RETURN(const fs::path path, ClusterConfig(system, agent));
    return ReadAgentConfig(path);
  }
  if (!config.empty()) return ReadAgentConfig(config);
  const char* inherited = std::getenv("SEPSET_AGENT_CONFIG");
  if (inherited != nullptr && *inherited != '\0') return ReadAgentConfig(inherited);
  if (fs::exists("agent.yaml")) return ReadAgentConfig("agent.yaml");
  return NotFound(
      "there is no agent.yaml here; name the configuration with --config, or write one with "
      "`sepset-agent init`");
}

std::vector<Option> ClientFlags::ClientOptions(std::vector<Option> own) {
  own = Options(std::move(own));
  own.push_back({"--timeout", &timeout, "How long to wait for the agent (default: 30s)"});
  return own;
}

absl::StatusOr<OwnerClient> OwnerClient::Create(const ClientFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const AgentConfig config, flags.Read());
  OwnerClient client;
  client.agent_ = config.name;
  client.deadline_ = absl::Now() + flags.timeout;
  const Endpoints endpoints = {{config.name, {"unix:" + config.owner.socket.string()}}};
  SEPSET_ASSIGN_OR_RETURN(client.transport_,
                          GrpcTransport::Create({Caller::Role::kOwner}, endpoints, std::nullopt));
  return client;
}

absl::Status OwnerClient::Call(const Message& request, Message* response) const {
  return transport_->CallOne(agent_, request, response, deadline_);
}

absl::StatusOr<std::unique_ptr<ClientStream>> OwnerClient::OpenStream(
    const Message& request) const {
  return transport_->OpenStream(agent_, request, absl::InfiniteFuture());
}

}  // namespace sepset
