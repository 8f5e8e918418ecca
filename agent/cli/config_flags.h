// How a subcommand finds its agent's configuration.
#pragma once

#include <string>
#include <vector>

#include "agent/config/config.h"
#include "common/cli/command_line.h"

namespace sepset {

// Each Options function returns a command's `own` options, followed by these flags.
struct ConfigFlags {
  std::vector<Option> Options(std::vector<Option> own);
  absl::StatusOr<AgentConfig> Read() const;

  std::string config;
  std::string system;
  std::string agent;
};

}  // namespace sepset
