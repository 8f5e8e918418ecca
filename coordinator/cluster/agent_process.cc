#include "coordinator/cluster/agent_process.h"

#include <absl/strings/str_split.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <map>
#include <optional>

#include "common/base/clock.h"
#include "common/base/file_descriptor.h"
#include "common/base/input_file.h"
#include "common/base/text.h"
#include "common/grpc/unix_socket.h"
#include "common/topology/cluster_folder.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

// How long to wait for an agent to end after SIGTERM, and again after SIGKILL.
constexpr absl::Duration kStopTimeout = absl::Seconds(5);

// Reads /proc/PID/NAME, which is empty if the process has gone. It works only for the files that
// anyone may read: an agent forbids core dumps, which hides the others even from its own user.
std::string ProcFile(pid_t pid, std::string_view name) {
  constexpr size_t kMaxBytes = 1 << 20;
  return ReadText(fmt::format("/proc/{}/{}", pid, name), kMaxBytes).value_or("");
}

// The values on one line of /proc/PID/status.
std::vector<std::string> StatusValues(const std::string& status, std::string_view key) {
  const size_t start = status.find(fmt::format("\n{}:", key));
  if (start == status.npos) return {};
  const size_t first = start + key.size() + 2;
  return absl::StrSplit(status.substr(first, status.find('\n', first) - first), '\t',
                        absl::SkipEmpty());
}

std::optional<AgentProcess> ReadAgentProcess(pid_t pid) {
  const std::string status = ProcFile(pid, "status");
  if (!status.starts_with("Name:\tsepset-agent\n")) return std::nullopt;
  // A process with a second pid is in a container, where the same path is another folder.
  if (StatusValues(status, "NSpid").size() > 1) return std::nullopt;
  const std::vector<std::string> words = absl::StrSplit(ProcFile(pid, "cmdline"), '\0');
  if (words.size() < 4 || words[1] != "serve" || words[2] != "--config") return std::nullopt;
  const fs::path config = words[3];
  const std::optional<ClusterName> cluster = ParseClusterName(config.parent_path());
  const std::vector<std::string> users = StatusValues(status, "Uid");  // Real, effective, ...
  if (!config.is_absolute() || !cluster || users.size() < 2 ||
      users[1] != std::to_string(cluster->user)) {
    return std::nullopt;
  }
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(config.parent_path(), error);
  return AgentProcess{.pid = pid,
                      .user = cluster->user,
                      .folder = error ? config.parent_path() : folder,
                      .name = config.stem(),
                      .suspended = status.find("\nState:\tT") != status.npos};
}

// The process that listens on a Unix socket. This works for a suspended process too, since the
// kernel completes the connection.
std::optional<pid_t> ListenerOf(const fs::path& socket) {
  const absl::StatusOr<FileDescriptor> connection = ConnectUnix(socket);
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (!connection.ok() ||
      getsockopt(connection->get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return std::nullopt;
  }
  return peer.pid;
}

// Refers to processes by pidfd, since a pid can be reused for another process and a pidfd cannot.
class ProcessSet {
 public:
  // `is_same_process` is called once the pidfd is open, to check that the pid had not been reused
  // by then.
  absl::Status Add(pid_t pid, const std::function<bool()>& is_same_process) {
    FileDescriptor process(syscall(SYS_pidfd_open, pid, 0));
    if (!process.valid() && errno != ESRCH) {
      return FailedPrecondition("cannot get hold of the agent's process {}: {}", pid,
                                SystemError());
    }
    if (process.valid() && is_same_process()) processes_.try_emplace(pid, std::move(process));
    return absl::OkStatus();
  }

  int size() const { return processes_.size(); }

  // Returns a process that has not ended in time, if there is one.
  std::optional<pid_t> SignalAndWait(int number) const {
    for (const auto& [pid, process] : processes_) {
      for (const int each : {number, SIGCONT}) {
        syscall(SYS_pidfd_send_signal, process.get(), each, nullptr, 0);
      }
    }
    const absl::Time deadline = SteadyNow() + kStopTimeout;
    for (const auto& [pid, process] : processes_) {
      pollfd exit{.fd = process.get(), .events = POLLIN};
      const absl::Duration remaining = std::clamp(deadline - SteadyNow(), {}, kStopTimeout);
      if (TEMP_FAILURE_RETRY(poll(&exit, 1, absl::ToInt64Milliseconds(remaining))) <= 0) return pid;
    }
    return std::nullopt;
  }

 private:
  std::map<pid_t, FileDescriptor> processes_;
};

}  // namespace

std::vector<AgentProcess> ListAgentProcesses() {
  std::vector<AgentProcess> agents;
  std::error_code error;
  // The pids in the /proc of another namespace would mean other processes here.
  if (fs::read_symlink("/proc/self", error) != std::to_string(getpid())) return agents;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", error)) {
    const std::optional<int> pid = ParseCount(entry.path().filename().native());
    if (!pid) continue;
    if (std::optional<AgentProcess> agent = ReadAgentProcess(*pid)) {
      agents.push_back(*std::move(agent));
    }
  }
  return agents;
}

std::vector<AgentProcess> ListAgentProcesses(const fs::path& folder) {
  std::error_code ignored;
  const fs::path canonical = fs::weakly_canonical(folder, ignored);
  std::vector<AgentProcess> agents = ListAgentProcesses();
  std::erase_if(agents, [&](const AgentProcess& agent) { return agent.folder != canonical; });
  return agents;
}

absl::StatusOr<int> StopAgents(const std::vector<AgentProcess>& agents,
                               const std::vector<fs::path>& sockets) {
  RaiseDescriptorLimit();
  ProcessSet processes;
  for (const AgentProcess& agent : agents) {
    SEPSET_RETURN_IF_ERROR(processes.Add(agent.pid, [&] {
      const std::optional<AgentProcess> now = ReadAgentProcess(agent.pid);
      return now && now->folder == agent.folder && now->name == agent.name;
    }));
  }
  for (const fs::path& socket : sockets) {
    const std::optional<pid_t> pid = ListenerOf(socket);
    if (pid) SEPSET_RETURN_IF_ERROR(processes.Add(*pid, [&] { return ListenerOf(socket) == pid; }));
  }
  std::optional<pid_t> remaining = processes.SignalAndWait(SIGTERM);
  if (remaining) remaining = processes.SignalAndWait(SIGKILL);
  if (remaining)
    return Unavailable("the agent's process {} has not ended yet; try again", *remaining);
  return processes.size();
}

}  // namespace sepset
