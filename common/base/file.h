// Files that only their owner may read.
#pragma once

#include <filesystem>
#include <string_view>

#include "common/base/file_descriptor.h"
#include "common/base/status.h"

namespace sepset {

// `flags` are those of open(2). A new file has mode 0600.
absl::StatusOr<FileDescriptor> OpenFile(const std::filesystem::path& path, int flags);

// Writes all of `bytes`, or returns false with errno set.
bool WriteAt(const FileDescriptor& file, size_t offset, std::string_view bytes);

// "cannot ACTION PATH: " and the meaning of errno.
absl::Status FileError(std::string_view action, const std::filesystem::path& path);

// Flushes a file, or the names in a folder, to the disk.
absl::Status Flush(const std::filesystem::path& path);

// Creates the folder with mode 0700, durably, unless it exists.
absl::Status MakePrivateFolder(const std::filesystem::path& folder);

}  // namespace sepset
