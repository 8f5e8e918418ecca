#include "common/grpc/unix_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <utility>

namespace sepset {
namespace {

// After a failure to accept, such as for want of descriptors.
constexpr int kPauseMilliseconds = 10;

// Calls bind or connect. ParseAddress has checked that the path fits.
template <typename Function>
bool WithAddress(Function function, const FileDescriptor& socket, const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  return socket.valid() &&
         function(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0;
}

FileDescriptor NewSocket(int flags) {
  return FileDescriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
}

ino_t InodeOf(const std::string& path) {
  struct stat file{};
  return lstat(path.c_str(), &file) == 0 ? file.st_ino : 0;
}

absl::Status RemoveIfStale(const std::string& path) {
  struct stat file{};
  if (lstat(path.c_str(), &file) != 0) return absl::OkStatus();
  if (!S_ISSOCK(file.st_mode)) {
    return FailedPrecondition("cannot listen on {}: it exists, and is not a socket", path);
  }
  const FileDescriptor probe = NewSocket(SOCK_NONBLOCK);
  if (WithAddress(connect, probe, path) || errno == EAGAIN) {
    return FailedPrecondition("cannot listen on {}: it is in use by a running program", path);
  }
  if (errno != ECONNREFUSED || unlink(path.c_str()) != 0) {
    return FailedPrecondition("cannot listen on {}: {}", path, SystemError());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FileDescriptor> ConnectUnix(const std::string& path) {
  FileDescriptor socket = NewSocket(SOCK_NONBLOCK);
  if (WithAddress(connect, socket, path)) return socket;
  if (errno == ENOENT || errno == ECONNREFUSED) return Unavailable("nothing is listening there");
  return Unavailable("{}", SystemError());
}

absl::StatusOr<std::unique_ptr<UnixListener>> UnixListener::Bind(const std::string& path) {
  SEPSET_RETURN_IF_ERROR(RemoveIfStale(path));
  const auto failure = [&] {
    return FailedPrecondition("cannot listen on {}: {}", path, SystemError());
  };
  FileDescriptor socket = NewSocket(0);
  if (!WithAddress(bind, socket, path)) return failure();
  std::unique_ptr<UnixListener> listener(new UnixListener(path, std::move(socket)));
  // Nobody can connect before listen, so the mode that the umask gave does no harm.
  if (chmod(path.c_str(), S_IRUSR | S_IWUSR) != 0 ||
      listen(listener->socket_.get(), SOMAXCONN) != 0) {
    return failure();
  }
  return listener;
}

UnixListener::UnixListener(std::string path, FileDescriptor socket)
    : path_(std::move(path)), inode_(InodeOf(path_)), socket_(std::move(socket)) {}

UnixListener::~UnixListener() {
  // The file may have been removed by hand, and its path taken by another listener.
  if (InodeOf(path_) == inode_) unlink(path_.c_str());
  shutdown(socket_.get(), SHUT_RDWR);  // Wakes accept.
  if (thread_.joinable()) thread_.join();
}

void UnixListener::Accept(std::function<void(FileDescriptor)> accepted) {
  thread_ = std::thread([this, accepted = std::move(accepted)] {
    while (true) {
      FileDescriptor connection(
          accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (connection.valid()) {
        accepted(std::move(connection));
      } else if (pollfd state{.fd = socket_.get()}; poll(&state, 1, kPauseMilliseconds) > 0) {
        return;  // Hung up, by the destructor.
      }
    }
  });
}

}  // namespace sepset
