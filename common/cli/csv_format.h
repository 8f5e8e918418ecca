// Results as CSV that is safe to open in a spreadsheet.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/cli/answer_format.h"

namespace sepset {

// A cell that holds a user's text. An apostrophe is put wherever a spreadsheet could take what
// follows for a formula.
std::string CsvText(std::string_view text);

// What a file with this text starts with: the byte-order mark, unless the text is ASCII. Excel
// takes a file without it to be in a legacy encoding.
std::string_view CsvMark(std::string_view text);

// A row for each case, and a column for each state of each variable. Thread-safe.
class CsvFormat {
 public:
  // The variables' names must be unique across the agents, whose own names are not printed.
  // `remarks` are the headings of the columns that the parts' remarks add.
  CsvFormat(const std::vector<Reported>& agents, bool explained,
            const std::vector<std::string>& remarks = {});

  const std::string& header() const { return header_; }
  // An impossible case, which has no answer, has "impossible" for its log_evidence.
  void AppendRow(int64_t number, const std::optional<CaseAnswer>& answer, std::string& out) const;

 private:
  std::string header_;
  bool explained_;
  size_t columns_ = 0;  // The number of columns after log_evidence.
  // The states' names as cells, by variable. Empty unless `explained_`.
  std::vector<std::vector<std::string>> states_;
};

}  // namespace sepset
