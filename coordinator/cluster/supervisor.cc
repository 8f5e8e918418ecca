#include "coordinator/cluster/supervisor.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <span>

#include "common/base/input_file.h"

namespace sepset {
namespace {

constexpr std::array kFatalSignals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
constexpr int kReadyFd = 3;
constexpr size_t kMaxLogBytes = 4096;

// The supervisors that the signal handler waits for. If there are more than the array holds, the
// rest clean up just after this process has ended.
struct alignas(8) SupervisorHandle {
  pid_t pid = 0;
  int socket = 0;
};
std::array<std::atomic<SupervisorHandle>, 16> live_supervisors;

void ReplaceHandle(SupervisorHandle before, SupervisorHandle after) {
  for (std::atomic<SupervisorHandle>& slot : live_supervisors) {
    if (SupervisorHandle expected = before; slot.compare_exchange_strong(expected, after)) return;
  }
}

void Reap(pid_t pid) { TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0)); }

void StopSupervisor(SupervisorHandle supervisor) {
  shutdown(supervisor.socket, SHUT_WR);
  Reap(supervisor.pid);
}

void OnFatalSignal(int number) {
  for (const SupervisorHandle supervisor : live_supervisors) {
    if (supervisor.pid != 0) StopSupervisor(supervisor);
  }
  signal(number, SIG_DFL);
  raise(number);
  _exit(128 + number);  // A container's first process is immune to its own signals.
}

void HandleFatalSignals() {
  for (const int number : kFatalSignals) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_handler = OnFatalSignal;
    action.sa_flags = SA_NODEFER;
    sigaction(number, &action, nullptr);
  }
}

// Runs in a child of vfork, so it makes system calls only.
[[noreturn]] void ExecAgent(const Supervisor::Options& options, const Supervisor::Agent& agent,
                            int ready, pid_t supervisor) {
  if (!options.releasable) prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != supervisor) _exit(1);
  ready = fcntl(ready, F_DUPFD, kReadyFd + 1);
  const int log = open(agent.log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(ready, kReadyFd);
  closefrom(kReadyFd + 1);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  static_assert(kReadyFd == 3);
  execl(options.program.c_str(), options.program.c_str(), "serve", "--config", agent.config.c_str(),
        "--ready-fd", "3", nullptr);
  _exit(1);
}

// A function of its own, since vfork may clobber the caller's variables.
[[gnu::noinline]] pid_t Spawn(const Supervisor::Options& options, const Supervisor::Agent& agent,
                              int ready) {
  const pid_t supervisor = getpid();
  // NOLINTNEXTLINE(bugprone-unsafe-functions): posix_spawn cannot set the parent-death signal.
  const pid_t pid = vfork();
  if (pid == 0) ExecAgent(options, agent, ready, supervisor);
  return pid;
}

void RemoveFolder(const Supervisor::Options& options) {
  std::error_code ignored;
  if (!options.folder.empty()) std::filesystem::remove_all(options.folder, ignored);
}

// The first byte on the socket tells the supervisor to start the agents, and a second to release
// them. Returns false if the socket closes instead.
bool AwaitByte(int socket) {
  char byte = 0;
  return read(socket, &byte, 1) == 1;
}

void SendByte(int socket) { send(socket, "", 1, MSG_NOSIGNAL); }

// Runs in a child of fork, with every signal blocked. It takes no lock but the allocator's, which
// the C library resets.
[[noreturn]] void RunSupervisor(const Supervisor::Options& options,
                                std::span<const FileDescriptor> ready, int socket) {
  setsid();
  prctl(PR_SET_NAME, "sepset-supervisor");
  for (const int number : kFatalSignals) signal(number, SIG_DFL);
  signal(SIGCHLD, SIG_DFL);  // So that an agent's pid stays taken until it is reaped.

  std::vector<pid_t> agents;
  if (AwaitByte(socket)) {
    for (size_t i = 0; i < ready.size(); ++i) {
      const pid_t pid = Spawn(options, options.agents[i], ready[i].get());
      if (pid > 0) agents.push_back(pid);
    }
  }
  dup2(socket, STDIN_FILENO);
  closefrom(STDERR_FILENO + 1);
  if (AwaitByte(STDIN_FILENO)) _exit(0);

  for (const pid_t pid : agents) kill(pid, SIGKILL);
  for (const pid_t pid : agents) Reap(pid);
  RemoveFolder(options);
  _exit(0);
}

absl::Status AwaitReady(const Supervisor::Agent& agent, const FileDescriptor& pipe) {
  std::string text;
  std::array<char, 1024> piece{};
  while (text != "ready\n") {
    const ssize_t size = TEMP_FAILURE_RETRY(read(pipe.get(), piece.data(), piece.size()));
    if (size <= 0) break;
    text.append(piece.data(), size);
  }
  absl::StripAsciiWhitespace(&text);
  if (text == "ready") return absl::OkStatus();
  if (!text.empty()) return InvalidArgument("{}: {}", agent.name, text);
  text = ReadText(agent.log, kMaxLogBytes).value_or("");
  absl::StripAsciiWhitespace(&text);
  return Internal("{} ended before it was ready: {}", agent.name,
                  text.empty() ? "the machine may be short of memory or processes" : text);
}

absl::Status CannotStart() {
  return ResourceExhausted("cannot start the agents: {}", SystemError());
}

}  // namespace

absl::StatusOr<std::unique_ptr<Supervisor>> Supervisor::Create(Options options) {
  RaiseDescriptorLimit();
  HandleFatalSignals();
  std::unique_ptr<Supervisor> supervisor(new Supervisor(std::move(options)));
  std::array<int, 2> ends{};
  std::vector<FileDescriptor> ready;
  while (ready.size() < supervisor->options_.agents.size()) {
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return CannotStart();
    supervisor->ready_pipes_.emplace_back(ends[0]);
    ready.emplace_back(ends[1]);
  }
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return CannotStart();
  supervisor->socket_ = FileDescriptor(ends[0]);
  const FileDescriptor far_end(ends[1]);

  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  supervisor->pid_ = fork();
  if (supervisor->pid_ == 0) {
    close(supervisor->socket_.get());
    RunSupervisor(supervisor->options_, ready, far_end.get());
  }
  if (supervisor->pid_ > 0) ReplaceHandle({}, {supervisor->pid_, supervisor->socket_.get()});
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (supervisor->pid_ < 0) return CannotStart();
  return supervisor;
}

Supervisor::~Supervisor() {
  if (pid_ < 0) {
    RemoveFolder(options_);
    return;
  }
  StopSupervisor({pid_, socket_.get()});
  ReplaceHandle({pid_, socket_.get()}, {});
}

absl::Status Supervisor::StartAgents() {
  if (access(options_.program.c_str(), X_OK) != 0) {
    return NotFound("cannot run {}: {}; install it beside sepset", options_.program.string(),
                    SystemError());
  }
  SendByte(socket_.get());
  for (size_t i = 0; i < ready_pipes_.size(); ++i) {
    SEPSET_RETURN_IF_ERROR(AwaitReady(options_.agents[i], ready_pipes_[i]));
  }
  ready_pipes_.clear();
  return absl::OkStatus();
}

void Supervisor::Release() { SendByte(socket_.get()); }

}  // namespace sepset
