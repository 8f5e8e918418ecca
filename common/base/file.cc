#include "common/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

namespace sepset {

absl::StatusOr<FileDescriptor> OpenFile(const std::filesystem::path& path, int flags) {
  FileDescriptor file(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file.valid()) return FileError("open", path);
  return file;
}

bool WriteAt(const FileDescriptor& file, size_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file.get(), bytes.data(), bytes.size(), offset);
    if (written < 0) return false;
    offset += written;
    bytes.remove_prefix(written);
  }
  return true;
}

absl::Status FileError(std::string_view action, const std::filesystem::path& path) {
  const std::string cause = SystemError();
  return FailedPrecondition("cannot {} {}: {}", action, path.string(), cause);
}

absl::Status Flush(const std::filesystem::path& path) {
  SEPSET_ASSIGN_OR_RETURN(const FileDescriptor file, OpenFile(path, O_RDONLY));
  return fsync(file.get()) == 0 ? absl::OkStatus() : FileError("flush", path);
}

absl::Status MakePrivateFolder(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (std::filesystem::is_directory(folder, ignored)) return absl::OkStatus();
  const std::filesystem::path parent = std::filesystem::absolute(folder).parent_path();
  SEPSET_RETURN_IF_ERROR(MakePrivateFolder(parent));
  if (mkdir(folder.c_str(), S_IRWXU) != 0) {
    const absl::Status failure = FileError("create the folder", folder);
    if (!std::filesystem::is_directory(folder, ignored)) return failure;
  }
  return Flush(parent);
}

}  // namespace sepset
