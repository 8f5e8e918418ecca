#include "agent/daemon/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace sepset {

absl::StatusOr<File> File::Open(const std::filesystem::path& path, int flags) {
  File file;
  file.descriptor_ = open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file.descriptor_ < 0) return FileError("open", path);
  return file;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool File::WriteAt(size_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (written < 0) return false;
    offset += written;
    bytes.remove_prefix(written);
  }
  return true;
}

absl::Status FileError(std::string_view action, const std::filesystem::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return FailedPrecondition("cannot {} {}: {}", action, path.string(), cause);
}

absl::Status Flush(const std::filesystem::path& path) {
  SEPSET_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  return fsync(file.descriptor()) == 0 ? absl::OkStatus() : FileError("flush", path);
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
