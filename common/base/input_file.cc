#include "common/base/input_file.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "common/base/text.h"

namespace sepset {
namespace {

constexpr size_t kChunkBytes = 64 << 10;

absl::Status SystemError(std::string_view name) {
  const int error = errno;
  const std::string message = fmt::format("{}: {}", name, std::system_category().message(error));
  return error == ENOENT ? NotFound("{}", message) : InvalidArgument("{}", message);
}

}  // namespace

InputFile::InputFile(std::string name, gzFile_s* file)
    : name_(std::move(name)), file_(file, gzclose) {}

absl::StatusOr<InputFile> InputFile::Open(const std::filesystem::path& path) {
  const bool standard = path == "-";
  std::string name = standard ? "standard input" : path.string();
  gzFile file =
      standard ? gzdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r") : gzopen(path.c_str(), "re");
  if (file == nullptr) return SystemError(name);
  return InputFile(std::move(name), file);
}

absl::StatusOr<bool> InputFile::Append(size_t size, std::string& text) {
  const size_t begin = text.size();
  text.resize(begin + size);
  const size_t count = gzfread(text.data() + begin, 1, size, file_.get());
  text.resize(begin + count);
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) return SystemError(name_);
  if (error != Z_OK) return DataLoss("{}: the gzip data is damaged or cut short", name_);

  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (!std::exchange(started_, true) &&
      text.compare(begin, kByteOrderMark.size(), kByteOrderMark) == 0) {
    text.erase(begin, kByteOrderMark.size());
  }
  return count == size;
}

size_t InputFile::bytes_consumed() const { return std::max<z_off_t>(gzoffset(file_.get()), 0); }

absl::StatusOr<std::string> ReadText(const std::filesystem::path& path, size_t max_bytes) {
  SEPSET_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  std::error_code unknown;
  const size_t size = std::filesystem::file_size(path, unknown);
  std::string text;
  // Reserve generously: memory that is never touched costs nothing, whereas growing the string
  // copies it. A gzipped model has about 1/30 of its full size.
  if (!unknown)
    text.reserve(std::min(path.extension() == ".gz" ? 40 * size : size, max_bytes) + kChunkBytes);
  for (bool more = true; more;) {
    // Near the limit, grow straight to it. Doubling could overshoot it, and would need three times
    // the text's size during the copy.
    if (text.size() > max_bytes / 8 && text.size() + kChunkBytes > text.capacity()) {
      text.reserve(max_bytes + kChunkBytes);
    }
    SEPSET_ASSIGN_OR_RETURN(more, file.Append(kChunkBytes, text));
    if (text.size() > max_bytes) {
      return ResourceExhausted("{}: the file is over the limit of {} MiB", file.name(),
                               max_bytes >> 20);
    }
  }
  return text;
}

absl::Status NotUtf8Text() {
  return InvalidArgument(
      "the file is UTF-16 or binary; save it as UTF-8 text, or from a spreadsheet as CSV UTF-8");
}

std::string FormatExtension(const std::filesystem::path& path) {
  const std::string last = Fold(path.extension().string());
  return last == ".gz" ? Fold(path.stem().extension().string()) : last;
}

}  // namespace sepset
