// The lines of a feed of readings, as they arrive.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/base/status.h"
#include "common/model/evidence.h"
#include "common/model/vocabulary.h"

namespace sepset {

struct Retraction {
  VariableId variable;
  friend bool operator==(const Retraction&, const Retraction&) = default;
};

// "VAR=STATE", "VAR=W1,W2,..." or "VAR=".
using Reading = std::variant<Finding, Likelihood, Retraction>;

// Lines end with LF, CRLF or CR. Blank ones and comments are skipped.
class ReadingParser {
 public:
  // Errors start with "SOURCE:LINE: ".
  ReadingParser(std::string source, Vocabulary vocabulary)
      : source_(std::move(source)), vocabulary_(std::move(vocabulary)) {}

  // Appends a reading for each line that `bytes` completes, and stops at a bad line. Empty `bytes`
  // mean the end of the input.
  absl::Status Add(std::string_view bytes, std::vector<Reading>& readings);

 private:
  absl::Status EndLine(std::vector<Reading>& readings);
  absl::Status Locate(const absl::Status& status) const;

  std::string source_;
  Vocabulary vocabulary_;
  std::string line_;
  int64_t number_ = 1;
  bool after_return_ = false;
};

}  // namespace sepset
