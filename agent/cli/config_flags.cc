#include "agent/cli/config_flags.h"

#include <cstdlib>

#include "common/topology/agent_graph.h"
#include "common/topology/cluster_folder.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<fs::path> ClusterConfig(const std::string& system_file, const std::string& agent) {
  SEPSET_ASSIGN_OR_RETURN(const fs::path folder, ClusterFolder(system_file));
  fs::path path = ConfigIn(folder, agent);
  if (CheckAgentName(agent).ok() && fs::exists(path)) return path;

  SEPSET_ASSIGN_OR_RETURN(const Topology system, ReadStandingSystem(system_file));
  SEPSET_RETURN_IF_ERROR(WithContext(system_file, AgentGraph(system).Find(agent).status()));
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
  const char* from_environment = std::getenv("SEPSET_AGENT_CONFIG");
  if (from_environment != nullptr && *from_environment != '\0')
    return ReadAgentConfig(from_environment);
  if (fs::exists("agent.yaml")) return ReadAgentConfig("agent.yaml");
  return NotFound(
      "there is no agent.yaml here; name the configuration with --config, or write one with "
      "`sepset-agent init`");
}

}  // namespace sepset
