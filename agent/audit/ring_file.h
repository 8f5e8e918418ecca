// A record on disk that drops its oldest entries to stay within a size.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"

namespace sepset {

// Its segments are the files STEM.0, STEM.1, ..., of which the latest four are kept. An entry is
// its length and its CRC-32, each in four little-endian bytes, and then its own bytes. It is
// written at once and never flushed, so it survives the death of the process but perhaps not a
// power cut. For one thread at a time, though other processes may read.
class RingFile {
 public:
  struct Contents {
    std::vector<std::string> entries;  // Oldest first.
    bool wrapped = false;              // Older entries have been dropped.
    bool damaged = false;              // Some could not be read.
  };

  static absl::StatusOr<Contents> Read(const std::filesystem::path& stem);

  // Appends to the existing files, if any. Holds `capacity` bytes at most, if no entry exceeds a
  // quarter of it.
  static absl::StatusOr<RingFile> Open(const std::filesystem::path& stem, size_t capacity);

  // Whether an entry of this size would go into the same segment as the last, and be dropped with
  // it.
  bool Fits(size_t entry_bytes) const;
  // `entry` must not be empty.
  absl::Status Append(std::string_view entry);

 private:
  absl::Status StartSegment(int number);

  std::filesystem::path stem_;
  size_t segment_capacity_ = 0;
  int segment_ = 0;
  FileDescriptor file_;
  size_t size_ = 0;
};

}  // namespace sepset
