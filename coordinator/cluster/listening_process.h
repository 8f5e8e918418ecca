// The process behind a Unix socket. The kernel says which it is, so there is no pid file to go
// stale.
#pragma once

#include <absl/time/time.h>

#include <filesystem>
#include <optional>
#include <utility>

#include "common/base/file_descriptor.h"
#include "common/base/status.h"

namespace sepset {

// Holds the process by a descriptor, which never comes to mean another as a pid can.
class ListeningProcess {
 public:
  // Nothing if no process is listening.
  static absl::StatusOr<std::optional<ListeningProcess>> Find(const std::filesystem::path& socket);

  void Signal(int number) const;
  // False if it is still running at the deadline.
  bool AwaitExit(absl::Time deadline) const;

 private:
  explicit ListeningProcess(FileDescriptor process) : process_(std::move(process)) {}

  FileDescriptor process_;
};

}  // namespace sepset
