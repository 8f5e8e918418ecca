// Unix sockets, opened here and handed to gRPC. Its own listener would take over the path of a live
// socket, and accept connections before the file's mode could be set.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "common/base/file_descriptor.h"
#include "common/base/status.h"

namespace sepset {

// A non-blocking connection. kUnavailable if nothing is listening.
absl::StatusOr<FileDescriptor> ConnectUnix(const std::string& path);

class UnixListener {
 public:
  // Replaces a socket file that nothing listens on, and no other file. Only the file's mode,
  // 0600, keeps other users out.
  static absl::StatusOr<std::unique_ptr<UnixListener>> Bind(const std::string& path);

  // Stops accepting, and removes the socket file.
  ~UnixListener();

  // Passes each connection, non-blocking, to `accepted` on a thread of the listener's own.
  void Accept(std::function<void(FileDescriptor)> accepted);

 private:
  UnixListener(std::string path, FileDescriptor socket);

  std::string path_;
  ino_t inode_;
  FileDescriptor socket_;
  std::thread thread_;
};

}  // namespace sepset
