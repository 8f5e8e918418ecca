#include <fcntl.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "agent/cli/commands.h"
#include "agent/cli/owner_client.h"
#include "agent/daemon/daemon.h"

namespace sepset {
namespace {

constexpr absl::Duration kShutdownPatience = absl::Seconds(2);

struct ServeFlags : ConfigFlags {
  int ready_fd = -1;
};

std::atomic<bool> has_sockets = false;
sem_t stop_requested;

void OnStopSignal(int /*signal*/) {
  if (!has_sockets) _exit(0);
  sem_post(&stop_requested);
}

void HandleSignals() {
  sem_init(&stop_requested, 0, 0);
  for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, OnStopSignal);
  // A closed log or a limit on file size is a write that fails, and no reason to die.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

absl::StatusOr<std::unique_ptr<Daemon>> StartDaemon(const ServeFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const AgentConfig config, flags.Read());
  SEPSET_ASSIGN_OR_RETURN(std::unique_ptr<Daemon> daemon, Daemon::Create(config));
  has_sockets = true;
  SEPSET_RETURN_IF_ERROR(daemon->Start());
  return daemon;
}

// Whoever was waiting may have gone, which is no reason to stop.
void Announce(int descriptor, const absl::Status& status) {
  std::string line = status.ok() ? "ready" : MessageOf(status);
  std::ranges::replace(line, '\n', ' ');
  dprintf(descriptor, "%s\n", line.c_str());
  if (descriptor > STDERR_FILENO) close(descriptor);
}

absl::Status Serve(const ServeFlags& flags) {
  // Were it closed, the number could be that of the store by the time the line is written.
  if (flags.ready_fd >= 0 && fcntl(flags.ready_fd, F_GETFD) < 0) {
    return InvalidArgument("--ready-fd {} is not an open descriptor", flags.ready_fd);
  }
  HandleSignals();
  const absl::StatusOr<std::unique_ptr<Daemon>> daemon = StartDaemon(flags);
  if (flags.ready_fd >= 0) Announce(flags.ready_fd, daemon.status());
  SEPSET_RETURN_IF_ERROR(daemon.status());
  while (sem_wait(&stop_requested) != 0) continue;
  (*daemon)->Stop(kShutdownPatience);
  // Neither waits for a computation that is still running, nor spends time freeing memory.
  std::_Exit(0);
}

}  // namespace

Command ServeCommand() {
  auto flags = std::make_shared<ServeFlags>();
  return {.name = "serve",
          .summary = "Run the agent in the foreground, until SIGTERM or SIGINT",
          .examples = {"sepset-agent serve --config agent.yaml"},
          .options = flags->Options({{"--ready-fd", &flags->ready_fd,
                                      "Write a line to this descriptor: `ready`, or the error"}}),
          .run = [flags] { return Serve(*flags); }};
}

}  // namespace sepset
