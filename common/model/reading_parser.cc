#include "common/model/reading_parser.h"

#include <utility>

#include "common/base/input_file.h"
#include "common/base/text.h"
#include "common/model/limits.h"

namespace sepset {
namespace {

absl::StatusOr<Reading> ParseReading(std::string_view line, const Vocabulary& vocabulary) {
  const absl::StatusOr<Finding> finding = vocabulary.ParseFinding(line);
  if (finding.ok()) return *finding;
  if (line.ends_with('=')) {
    SEPSET_ASSIGN_OR_RETURN(const VariableId id, vocabulary.Find(line.substr(0, line.size() - 1)));
    return Retraction{id};
  }
  if (line.find(',') == std::string_view::npos) return finding.status();
  return vocabulary.ParseLikelihood(line);
}

// A line that starts with '#' is a comment unless it is a reading, since a variable's name may
// start with '#'. A name may also contain '=', so each '=' is tried as its end.
bool IsComment(std::string_view line, const Vocabulary& vocabulary) {
  if (!line.starts_with('#')) return false;
  for (size_t at = line.find('='); at <= kMaxNameBytes; at = line.find('=', at + 1)) {
    if (!vocabulary.Matches(line.substr(0, at)).empty()) return false;
  }
  return true;
}

}  // namespace

absl::Status ReadingParser::Add(std::string_view bytes, std::vector<Reading>& readings) {
  if (bytes.empty()) return EndLine(readings);
  for (const char byte : bytes) {
    const bool after_return = std::exchange(after_return_, byte == '\r');
    if (byte == '\0') return Locate(NotUtf8Text());
    if (byte != '\n' && byte != '\r') {
      if (line_.size() == kMaxLineBytes) return Locate(LineTooLong());
      line_ += byte;
    } else if (byte == '\r' || !after_return) {
      SEPSET_RETURN_IF_ERROR(EndLine(readings));
    }
  }
  return absl::OkStatus();
}

absl::Status ReadingParser::EndLine(std::vector<Reading>& readings) {
  if (line_.starts_with("\xEF\xBB\xBF")) line_.erase(0, 3);
  const std::string_view text = Trim(line_);
  if (!text.empty() && !IsComment(text, vocabulary_)) {
    absl::StatusOr<Reading> reading = ParseReading(text, vocabulary_);
    if (!reading.ok()) return Locate(reading.status());
    readings.push_back(*std::move(reading));
  }
  line_.clear();
  ++number_;
  return absl::OkStatus();
}

absl::Status ReadingParser::Locate(const absl::Status& status) const {
  return WithContext(fmt::format("{}:{}", source_, number_), status);
}

}  // namespace sepset
