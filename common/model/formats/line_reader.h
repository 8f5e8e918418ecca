// The lines of a file of any length, whether they end with LF, CRLF or CR.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/input_file.h"

namespace sepset::formats {

class LineReader {
 public:
  explicit LineReader(InputFile file) : file_(std::move(file)) {}

  // The next line without its ending, valid until the next call; nothing at the end.
  absl::StatusOr<std::optional<std::string_view>> Next();

  // The number of the line that Next returned last, counted from 1.
  int64_t number() const { return number_; }

  // Keeps the lines from here on, so that RewindTo can return to them.
  void Mark() { mark_ = {next_, number_}; }
  // Goes back so that Next returns line `number` + 1, and drops the mark.
  absl::Status RewindTo(int64_t number);

  // Puts "FILE:LINE: " before the message of a failure.
  absl::Status Locate(int64_t line, const absl::Status& status) const;
  absl::Status Locate(const absl::Status& status) const { return Locate(number_, status); }

 private:
  struct Place {
    size_t offset;
    int64_t number;
  };

  absl::Status Refill();

  InputFile file_;
  std::string buffer_;
  size_t next_ = 0;
  int64_t number_ = 0;
  bool more_ = true;
  std::optional<Place> mark_;
};

}  // namespace sepset::formats
