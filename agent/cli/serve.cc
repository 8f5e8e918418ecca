#include <fcntl.h>
#include <semaphore.h>
#include <sys/prctl.h>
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

constexpr unsigned kShutdownTimeoutSeconds = 2;

struct ServeFlags : ConfigFlags {
  int ready_fd = -1;
};

std::atomic<bool> has_sockets = false;
std::atomic<bool> stop_requested = false;
std::atomic<bool> reload_requested = false;
std::atomic<bool> reloading = false;
sem_t signalled;

void OnStopSignal(int /*signal*/) {
  if (!has_sockets) _exit(0);
  stop_requested = true;
  // A reload may be in the middle of a long computation, so exit anyway after the timeout.
  if (reloading) {
    std::signal(SIGALRM, [](int /*signal*/) { _exit(0); });
    alarm(kShutdownTimeoutSeconds);
  }
  sem_post(&signalled);
}

void OnReloadSignal(int /*signal*/) {
  reload_requested = true;
  sem_post(&signalled);
}

void HandleSignals() {
  sem_init(&signalled, 0, 0);
  for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, OnStopSignal);
  std::signal(SIGHUP, OnReloadSignal);
  // Writing to a closed log, or beyond a limit on file size, should fail without ending the agent.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

absl::StatusOr<std::unique_ptr<Daemon>> StartDaemon(const ServeFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const AgentConfig config, flags.Read());
  SEPSET_ASSIGN_OR_RETURN(std::unique_ptr<Daemon> daemon, Daemon::Create(config));
  has_sockets = true;
  SEPSET_RETURN_IF_ERROR(daemon->Start());
  return daemon;
}

// Writes the line that --ready-fd asks for. A failed write is ignored, since it only means that the
// process that started the agent has gone.
void ReportReadiness(int descriptor, const absl::Status& status) {
  std::string line = status.ok() ? "ready" : MessageOf(status);
  std::ranges::replace(line, '\n', ' ');
  dprintf(descriptor, "%s\n", line.c_str());
  if (descriptor > STDERR_FILENO) close(descriptor);
}

void ReloadUntilStopped(const ServeFlags& flags, Daemon& daemon) {
  while (!stop_requested) {
    if (sem_wait(&signalled) != 0) continue;
    reloading = true;
    if (!stop_requested && reload_requested.exchange(false)) daemon.Reload(flags.Read());
    reloading = false;
  }
}

absl::Status Serve(const ServeFlags& flags) {
  // If the descriptor were closed, the store could be opened under the same number, and the line
  // would then be written into the store.
  if (flags.ready_fd >= 0 && fcntl(flags.ready_fd, F_GETFD) < 0) {
    return InvalidArgument("--ready-fd {} is not an open descriptor", flags.ready_fd);
  }
  // A core dump would hold the model and the key. A limit on its size is not enough, since the
  // kernel ignores that where dumps go to a program.
  if (prctl(PR_SET_DUMPABLE, 0) != 0)
    return Internal("cannot forbid core dumps: {}", SystemError());
  HandleSignals();
  const absl::StatusOr<std::unique_ptr<Daemon>> daemon = StartDaemon(flags);
  if (flags.ready_fd >= 0) ReportReadiness(flags.ready_fd, daemon.status());
  SEPSET_RETURN_IF_ERROR(daemon.status());
  ReloadUntilStopped(flags, **daemon);
  (*daemon)->Stop(absl::Seconds(kShutdownTimeoutSeconds));
  // Skips the destructors, which would wait for any running computation and spend time freeing
  // memory.
  std::_Exit(0);
}

}  // namespace

Command ServeCommand() {
  auto flags = std::make_shared<ServeFlags>();
  return {.name = "serve",
          .summary = "Run the agent in the foreground, until SIGTERM or SIGINT; SIGHUP reloads it",
          .examples = {"sepset-agent serve --config agent.yaml"},
          .options = flags->Options({{"--ready-fd", &flags->ready_fd,
                                      "Write a line to this descriptor: `ready`, or the error"}}),
          .run = [flags] { return Serve(*flags); }};
}

}  // namespace sepset
