// Files that only their owner may read.
#pragma once

#include <filesystem>
#include <string_view>
#include <utility>

#include "common/base/status.h"

namespace sepset {

// Owns a descriptor.
class File {
 public:
  // `flags` are those of open(2). A new file has mode 0600.
  static absl::StatusOr<File> Open(const std::filesystem::path& path, int flags);

  File() = default;
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  int descriptor() const { return descriptor_; }
  // Writes all of `bytes`, or returns false with errno set.
  bool WriteAt(size_t offset, std::string_view bytes) const;

 private:
  int descriptor_ = -1;
};

// "cannot ACTION PATH: " and the meaning of errno.
absl::Status FileError(std::string_view action, const std::filesystem::path& path);

// Flushes a file, or the names in a folder, to the disk.
absl::Status Flush(const std::filesystem::path& path);

// Creates the folder with mode 0700, durably, unless it exists.
absl::Status MakePrivateFolder(const std::filesystem::path& folder);

}  // namespace sepset
