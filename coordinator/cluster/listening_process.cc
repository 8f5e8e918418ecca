#include "coordinator/cluster/listening_process.h"

#include <absl/time/clock.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>

#include "common/rpc/unix_socket.h"

namespace sepset {
namespace {

// Works on a frozen process too, since the kernel completes the connection.
std::optional<pid_t> ListenerOf(const std::filesystem::path& socket) {
  const absl::StatusOr<FileDescriptor> connection = ConnectUnix(socket);
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (!connection.ok() ||
      getsockopt(connection->get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return std::nullopt;
  }
  return peer.pid;
}

}  // namespace

absl::StatusOr<std::optional<ListeningProcess>> ListeningProcess::Find(
    const std::filesystem::path& socket) {
  const std::optional<pid_t> pid = ListenerOf(socket);
  if (!pid) return std::nullopt;
  FileDescriptor process(syscall(SYS_pidfd_open, *pid, 0));
  if (!process.valid() && errno != ESRCH) {
    return FailedPrecondition("cannot get hold of the process that listens on {}: {}",
                              socket.string(), SystemError());
  }
  // If it is listening still, its pid was not passed on in between.
  if (!process.valid() || ListenerOf(socket) != pid) return std::nullopt;
  return ListeningProcess(std::move(process));
}

void ListeningProcess::Signal(int number) const {
  syscall(SYS_pidfd_send_signal, process_.get(), number, nullptr, 0);
}

bool ListeningProcess::AwaitExit(absl::Time deadline) const {
  pollfd exit{.fd = process_.get(), .events = POLLIN};
  const int64_t milliseconds = absl::ToInt64Milliseconds(deadline - absl::Now());
  return TEMP_FAILURE_RETRY(poll(&exit, 1, std::max<int64_t>(milliseconds, 0))) > 0;
}

}  // namespace sepset
