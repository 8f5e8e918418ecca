#include "common/model/formats/source.h"

#include "common/base/text.h"

namespace sepset::formats {

absl::Status Source::Locate(size_t at, const absl::Status& status) const {
  if (name.empty()) return status;
  size_t line = 1;
  for (size_t i = 0; i < at && i + 1 < text.size(); ++i) {
    if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')) ++line;
  }
  return WithContext(fmt::format("{}:{}", name, line), status);
}

absl::Status Source::Unsupported(const Token& variable, std::string_view kind) const {
  return Error(variable.at, "{} is {}; Sepset takes only discrete chance variables with tables",
               Quoted(variable.text), kind);
}

}  // namespace sepset::formats
