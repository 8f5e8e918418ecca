#include "coordinator/drawing/graphviz.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>

#include "common/base/file_descriptor.h"
#include "common/base/text.h"

namespace sepset {
namespace {

std::string ContentsOf(const FileDescriptor& file) {
  std::string bytes(std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0), '\0');
  bytes.resize(std::max<ssize_t>(pread(file.get(), bytes.data(), bytes.size(), 0), 0));
  return bytes;
}

}  // namespace

absl::StatusOr<std::string> Render(std::string_view dot, std::string_view format) {
  // Standard input, output and error are files in memory, so neither side can block on a pipe.
  std::array<FileDescriptor, 3> streams;
  for (FileDescriptor& stream : streams) {
    stream = FileDescriptor(memfd_create("dot", MFD_CLOEXEC));
  }
  if (!streams[STDERR_FILENO].valid() ||
      pwrite(streams[STDIN_FILENO].get(), dot.data(), dot.size(), 0) != dot.size()) {
    return ResourceExhausted("cannot pass the drawing to Graphviz: {}", SystemError());
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < streams.size(); ++i) {
    posix_spawn_file_actions_adddup2(&actions, streams[i].get(), i);
  }
  std::string program = "dot";
  std::string option = fmt::format("-T{}", format);
  const std::array<char*, 3> arguments = {program.data(), option.data(), nullptr};
  pid_t pid = 0;
  errno = posix_spawnp(&pid, program.c_str(), &actions, nullptr, arguments.data(), environ);
  const std::string cause = errno == 0 ? "" : SystemError();
  posix_spawn_file_actions_destroy(&actions);
  if (!cause.empty()) {
    return NotFound("cannot run `dot`: {}; install Graphviz, as with `apt install graphviz`",
                    cause);
  }

  int status = -1;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  if (status == 0) return ContentsOf(streams[STDOUT_FILENO]);
  return Internal("Graphviz failed: {}", Trim(ContentsOf(streams[STDERR_FILENO])));
}

}  // namespace sepset
