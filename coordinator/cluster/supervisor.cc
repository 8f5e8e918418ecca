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

// The wardens that a signal must wait for. Any beyond these clear up just afterwards.
struct alignas(8) Watched {
  pid_t pid = 0;
  int lifeline = 0;
};
std::array<std::atomic<Watched>, 16> watched;

void Replace(Watched before, Watched after) {
  for (std::atomic<Watched>& slot : watched) {
    if (Watched expected = before; slot.compare_exchange_strong(expected, after)) return;
  }
}

void Reap(pid_t pid) { TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0)); }

void Dismiss(Watched supervisor) {
  shutdown(supervisor.lifeline, SHUT_WR);
  Reap(supervisor.pid);
}

void OnFatalSignal(int number) {
  for (const Watched supervisor : watched) {
    if (supervisor.pid != 0) Dismiss(supervisor);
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
[[noreturn]] void BecomeAgent(const Supervisor::Options& charge, const Supervisor::Agent& agent,
                              int ready, pid_t supervisor) {
  if (!charge.releasable) prctl(PR_SET_PDEATHSIG, SIGKILL);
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
  execl(charge.program.c_str(), charge.program.c_str(), "serve", "--config", agent.config.c_str(),
        "--ready-fd", "3", nullptr);
  _exit(1);
}

// A function of its own, since vfork may clobber the caller's variables.
[[gnu::noinline]] pid_t Spawn(const Supervisor::Options& charge, const Supervisor::Agent& agent,
                              int ready) {
  const pid_t supervisor = getpid();
  // NOLINTNEXTLINE(bugprone-unsafe-functions): posix_spawn cannot set the parent-death signal.
  const pid_t pid = vfork();
  if (pid == 0) BecomeAgent(charge, agent, ready, supervisor);
  return pid;
}

void RemoveFolder(const Supervisor::Options& charge) {
  std::error_code ignored;
  if (!charge.folder.empty()) std::filesystem::remove_all(charge.folder, ignored);
}

// The first byte on the lifeline starts the agents, and a second releases them.
bool AwaitByte(int lifeline) {
  char byte = 0;
  return read(lifeline, &byte, 1) == 1;
}

void SendByte(int lifeline) { send(lifeline, "", 1, MSG_NOSIGNAL); }

// Runs in a child of fork, with every signal blocked. It takes no lock but the allocator's, which
// the C library resets.
[[noreturn]] void RunWarden(const Supervisor::Options& charge,
                            std::span<const FileDescriptor> ready, int lifeline) {
  setsid();
  prctl(PR_SET_NAME, "sepset-supervisor");
  for (const int number : kFatalSignals) signal(number, SIG_DFL);
  signal(SIGCHLD, SIG_DFL);  // So that an agent's pid stays taken until it is reaped.

  std::vector<pid_t> agents;
  if (AwaitByte(lifeline)) {
    for (size_t i = 0; i < ready.size(); ++i) {
      const pid_t pid = Spawn(charge, charge.agents[i], ready[i].get());
      if (pid > 0) agents.push_back(pid);
    }
  }
  dup2(lifeline, STDIN_FILENO);
  closefrom(STDERR_FILENO + 1);
  if (AwaitByte(STDIN_FILENO)) _exit(0);

  for (const pid_t pid : agents) kill(pid, SIGKILL);
  for (const pid_t pid : agents) Reap(pid);
  RemoveFolder(charge);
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

absl::StatusOr<std::unique_ptr<Supervisor>> Supervisor::Create(Options charge) {
  RaiseDescriptorLimit();
  HandleFatalSignals();
  std::unique_ptr<Supervisor> supervisor(new Supervisor(std::move(charge)));
  std::array<int, 2> ends{};
  std::vector<FileDescriptor> ready;
  while (ready.size() < supervisor->charge_.agents.size()) {
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return CannotStart();
    supervisor->ready_.emplace_back(ends[0]);
    ready.emplace_back(ends[1]);
  }
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return CannotStart();
  supervisor->lifeline_ = FileDescriptor(ends[0]);
  const FileDescriptor far_end(ends[1]);

  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  supervisor->pid_ = fork();
  if (supervisor->pid_ == 0) {
    close(supervisor->lifeline_.get());
    RunWarden(supervisor->charge_, ready, far_end.get());
  }
  if (supervisor->pid_ > 0) Replace({}, {supervisor->pid_, supervisor->lifeline_.get()});
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (supervisor->pid_ < 0) return CannotStart();
  return supervisor;
}

Supervisor::~Supervisor() {
  if (pid_ < 0) {
    RemoveFolder(charge_);
    return;
  }
  Dismiss({pid_, lifeline_.get()});
  Replace({pid_, lifeline_.get()}, {});
}

absl::Status Supervisor::StartAgents() {
  if (access(charge_.program.c_str(), X_OK) != 0) {
    return NotFound("cannot run {}: {}; install it beside sepset", charge_.program.string(),
                    SystemError());
  }
  SendByte(lifeline_.get());
  for (size_t i = 0; i < ready_.size(); ++i) {
    SEPSET_RETURN_IF_ERROR(AwaitReady(charge_.agents[i], ready_[i]));
  }
  ready_.clear();
  return absl::OkStatus();
}

void Supervisor::Release() { SendByte(lifeline_.get()); }

}  // namespace sepset
