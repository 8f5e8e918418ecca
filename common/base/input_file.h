// Reads a file or a pipe, gzipped or not.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "common/base/status.h"

struct gzFile_s;

namespace sepset {

class InputFile {
 public:
  // "-" is standard input.
  static absl::StatusOr<InputFile> Open(const std::filesystem::path& path);

  // Appends the next `size` bytes to `text`, and returns whether there were so many. A UTF-8
  // byte-order mark at the start of the file is left out.
  absl::StatusOr<bool> Append(size_t size, std::string& text);

  // The path or "standard input", for error messages.
  const std::string& name() const { return name_; }
  // How much of the file has been read, before gunzip.
  size_t bytes_consumed() const;

 private:
  InputFile(std::string name, gzFile_s* file);

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  bool started_ = false;
};

// The whole file, which may hold up to `max_bytes` after gunzip.
absl::StatusOr<std::string> ReadText(const std::filesystem::path& path, size_t max_bytes);

// The error for a file with null bytes, which is either binary or UTF-16.
absl::Status NotUtf8Text();

// The extension in lower case, such as ".bif", looking past a final ".gz".
std::string FormatExtension(const std::filesystem::path& path);

}  // namespace sepset
