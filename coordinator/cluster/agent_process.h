// Finds and stops the processes of local agents. The kernel says which they are, so there is no pid
// file to go stale.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace sepset {

// A daemon that `sepset up` started.
struct AgentProcess {
  pid_t pid = 0;
  uid_t user = 0;
  // Its cluster's folder, without symbolic links. It may have been removed.
  std::filesystem::path folder;
  std::string name;
  bool suspended = false;  // As by SIGSTOP.
};

// The agents of all users. They are recognised by their command lines, so one whose files have been
// removed is found too.
std::vector<AgentProcess> ListAgentProcesses();

// The agents of the cluster in `folder`.
std::vector<AgentProcess> ListAgentProcesses(const std::filesystem::path& folder);

// Stops `agents` and whatever listens on `sockets`, by force if need be. Returns how many processes
// that was.
absl::StatusOr<int> StopAgents(const std::vector<AgentProcess>& agents,
                               const std::vector<std::filesystem::path>& sockets);

}  // namespace sepset
