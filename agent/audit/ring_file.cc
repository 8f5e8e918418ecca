#include "agent/audit/ring_file.h"

#include <endian.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

#include "common/base/text.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

constexpr int kSegments = 4;

struct Header {
  uint32_t length;
  uint32_t checksum;
};

Header HeaderOf(std::string_view entry) {
  const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(entry.data()), entry.size());
  return {htole32(entry.size()), htole32(checksum)};
}

fs::path SegmentPath(const fs::path& stem, int number) {
  return fmt::format("{}.{}", stem.string(), number);
}

// In ascending order.
absl::StatusOr<std::vector<int>> Segments(const fs::path& stem) {
  std::vector<int> numbers;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(stem.parent_path(), error)) {
    if (file.path().stem() != stem.filename() || !file.path().has_extension()) continue;
    if (const auto number = ParseCount(file.path().extension().string().substr(1))) {
      numbers.push_back(*number);
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    return FailedPrecondition("cannot read {}: {}", stem.parent_path().string(), error.message());
  }
  std::ranges::sort(numbers);
  return numbers;
}

// Adds the entries up to the first that is damaged, and returns the size of the file.
absl::StatusOr<size_t> ReadSegment(const fs::path& path, RingFile::Contents& contents) {
  std::ifstream file(path, std::ios::binary);
  if (!file && errno == ENOENT) return 0;  // The writer has just dropped it.
  if (!file) return FileError("read", path);
  std::ostringstream buffer;
  buffer << file.rdbuf();
  std::string_view rest = buffer.view();
  while (rest.size() > sizeof(Header)) {
    Header header{};
    std::memcpy(&header, rest.data(), sizeof(header));
    const std::string_view entry = rest.substr(sizeof(header), le32toh(header.length));
    if (entry.empty() || HeaderOf(entry).checksum != header.checksum) break;
    contents.entries.emplace_back(entry);
    rest.remove_prefix(sizeof(header) + entry.size());
  }
  contents.damaged |= !rest.empty();
  return buffer.view().size();
}

}  // namespace

absl::StatusOr<RingFile::Contents> RingFile::Read(const fs::path& stem) {
  SEPSET_ASSIGN_OR_RETURN(const std::vector<int> segments, Segments(stem));
  Contents contents{.wrapped = !segments.empty() && segments.front() > 0};
  for (const int segment : segments) {
    SEPSET_RETURN_IF_ERROR(ReadSegment(SegmentPath(stem, segment), contents).status());
  }
  return contents;
}

absl::StatusOr<RingFile> RingFile::Open(const fs::path& stem, size_t capacity) {
  SEPSET_ASSIGN_OR_RETURN(const std::vector<int> segments, Segments(stem));
  const int last = segments.empty() ? 0 : segments.back();
  Contents contents;
  SEPSET_ASSIGN_OR_RETURN(const size_t size, ReadSegment(SegmentPath(stem, last), contents));
  RingFile ring;
  ring.stem_ = stem;
  ring.segment_capacity_ = capacity / kSegments;
  // Reading a segment stops at a damaged entry, so after one, writing goes on in a new segment.
  SEPSET_RETURN_IF_ERROR(ring.StartSegment(contents.damaged ? last + 1 : last));
  if (!contents.damaged) ring.size_ = size;
  return ring;
}

absl::Status RingFile::StartSegment(int number) {
  if (number >= kSegments) unlink(SegmentPath(stem_, number - kSegments).c_str());
  SEPSET_ASSIGN_OR_RETURN(file_, OpenFile(SegmentPath(stem_, number), O_WRONLY | O_CREAT));
  segment_ = number;
  size_ = 0;
  return absl::OkStatus();
}

bool RingFile::Fits(size_t entry_bytes) const {
  return size_ + sizeof(Header) + entry_bytes <= segment_capacity_;
}

absl::Status RingFile::Append(std::string_view entry) {
  const Header header = HeaderOf(entry);
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof(header));
  bytes += entry;
  if (!Fits(entry.size())) SEPSET_RETURN_IF_ERROR(StartSegment(segment_ + 1));
  if (WriteAt(file_, size_, bytes)) {
    size_ += bytes.size();
    return absl::OkStatus();
  }
  const absl::Status failure = FileError("write", SegmentPath(stem_, segment_));
  // Removes any part of the entry that was written. Failing that, the next entry starts a segment.
  if (ftruncate(file_.get(), size_) != 0) size_ = segment_capacity_;
  return failure;
}

}  // namespace sepset
