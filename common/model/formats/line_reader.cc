#include "common/model/formats/line_reader.h"

#include <algorithm>
#include <cstring>

#include "common/model/limits.h"

namespace sepset::formats {

absl::StatusOr<std::optional<std::string_view>> LineReader::Next() {
  size_t length = 0;
  while (true) {
    // strcspn also stops at a null, which is either the end of the buffer or a sign of a binary
    // file.
    length += std::strcspn(buffer_.c_str() + next_ + length, "\r\n");
    const size_t end = next_ + length;
    if (end < buffer_.size() && buffer_[end] == '\0') return Locate(number_ + 1, NotUtf8Text());
    // After a CR, the next character tells whether it is a CRLF.
    if (end + 1 < buffer_.size() || !more_) break;
    SEPSET_RETURN_IF_ERROR(Refill());
  }
  if (next_ == buffer_.size()) return std::nullopt;
  const std::string_view line(buffer_.data() + next_, length);
  next_ += length;
  if (buffer_[next_] == '\r') ++next_;
  if (buffer_[next_] == '\n') ++next_;
  ++number_;
  return line;
}

absl::Status LineReader::Refill() {
  if (!mark_) buffer_.erase(0, std::exchange(next_, 0));
  if (buffer_.size() > kMaxLineBytes) return Locate(number_ + 1, LineTooLong());
  SEPSET_ASSIGN_OR_RETURN(more_, file_.Append(32 << 10, buffer_));
  return absl::OkStatus();
}

absl::Status LineReader::RewindTo(int64_t number) {
  next_ = mark_->offset;
  number_ = mark_->number;
  mark_.reset();
  while (number_ < number) SEPSET_RETURN_IF_ERROR(Next().status());
  return absl::OkStatus();
}

absl::Status LineReader::Locate(int64_t line, const absl::Status& status) const {
  if (status.ok()) return status;
  return WithContext(fmt::format("{}:{}", file_.name(), std::max<int64_t>(line, 1)), status);
}

}  // namespace sepset::formats
