// Cases as spreadsheets, pandas and R save them.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <csv.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/model/formats/case_readers.h"
#include "common/model/limits.h"

namespace sepset::formats {
namespace {

constexpr int kNone = -1;

// Gives the cells of lines to `on_cell`, without their quotes or the padding outside those.
class Splitter {
 public:
  explicit Splitter(char separator) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, separator);
  }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  // Returns whether a row ended. None does on a blank line, or within quotes.
  template <typename OnCell>
  bool Feed(std::string_view line, const OnCell& on_cell) {
    struct Call {
      const OnCell& on_cell;
      bool ended = false;
    } call{on_cell};
    for (const std::string_view piece : {line, std::string_view("\n")}) {
      csv_parse(
          &parser_, piece.data(), piece.size(),
          [](void* cell, size_t size, void* data) {
            static_cast<Call*>(data)->on_cell(std::string_view(static_cast<char*>(cell), size));
          },
          [](int /*ending*/, void* data) { static_cast<Call*>(data)->ended = true; }, &call);
    }
    return call.ended;
  }

 private:
  csv_parser parser_;
};

// A line that may be the header, split at one of the separators.
struct Header {
  int64_t line = 0;
  char separator = ',';
  std::vector<std::string> cells;
  int filled = 0;
  int variables = 0;  // Of the filled cells, those that name one.
};

Header SplitHeader(std::string_view text, int64_t line, const Vocabulary& vocabulary) {
  Header best;
  for (const char separator : {',', ';', '\t', '|'}) {
    Header header{line, separator};
    const bool ended = Splitter(separator).Feed(text, [&](std::string_view cell) {
      if (header.cells.size() > kMaxColumns) return;
      header.cells.emplace_back(Trim(cell).empty() ? "" : cell);
      if (header.cells.back().empty()) return;
      ++header.filled;
      if (!vocabulary.Matches(cell).empty()) ++header.variables;
    });
    if (!ended) {  // So that a quote that is never closed is reported as an unknown name.
      header.cells.emplace_back(text);
      ++header.filled;
    }
    if (separator == ',' || std::pair(header.variables, header.cells.size()) >
                                std::pair(best.variables, best.cells.size())) {
      best = std::move(header);
    }
  }
  return best;
}

// States may share their names with variables, as they do in UAI. A case must not then pass for the
// header, with the real, misspelt one for a title.
bool CouldBeCase(const Header& header, const Vocabulary& vocabulary) {
  absl::flat_hash_set<std::string> states;
  for (const Vocabulary::Entry& entry : vocabulary.entries()) {
    for (const std::string& state : entry.states) states.insert(Fold(state));
  }
  return std::ranges::all_of(header.cells, [&](const std::string& cell) {
    return vocabulary.Matches(cell).empty() || states.contains(Fold(cell));
  });
}

// Whether a row has a state in a column for which the header names a variable.
bool IsCaseUnder(const Header& header, std::string_view row, const Vocabulary& vocabulary) {
  bool found = false;
  size_t column = 0;
  Splitter(header.separator).Feed(row, [&](std::string_view cell) {
    if (found || column == header.cells.size()) return;
    const std::span<const VariableId> ids = vocabulary.Matches(header.cells[column++]);
    found = ids.size() == 1 && !vocabulary.MatchingStates(ids[0], cell).empty();
  });
  return found;
}

// The first of the top rows that names the most variables, or that has a case under it: no case is
// taken for part of a title. Leaves `lines` just after it.
absl::StatusOr<Header> FindHeader(LineReader& lines, const Vocabulary& vocabulary) {
  Header best;
  lines.Mark();
  for (int rows = 0;
       rows <= kMaxTitleRows && (best.variables < 2 || best.variables < best.filled);) {
    SEPSET_ASSIGN_OR_RETURN(const std::optional<std::string_view> text, lines.Next());
    if (!text) break;
    if (Trim(*text).empty()) continue;
    if (IsCaseUnder(best, *text, vocabulary)) break;
    Header header = SplitHeader(*text, lines.number(), vocabulary);
    ++rows;
    if (best.filled == 0 ||
        (header.variables > best.variables && !CouldBeCase(header, vocabulary))) {
      best = std::move(header);
    }
  }
  if (best.filled == 0) {
    return lines.Locate(InvalidArgument("the file needs a header that names variables"));
  }
  SEPSET_RETURN_IF_ERROR(lines.RewindTo(best.line));
  return best;
}

class CsvReader : public CaseReader {
 public:
  CsvReader(LineReader lines, Vocabulary vocabulary, char separator)
      : lines_(std::move(lines)),
        vocabulary_(std::move(vocabulary)),
        separator_(separator),
        splitter_(separator) {}

  absl::Status SetColumns(const std::vector<std::string>& names) {
    if (names.size() > kMaxColumns) {
      return lines_.Locate(
          ResourceExhausted("the header is over the limit of {} columns", kMaxColumns));
    }
    absl::flat_hash_set<VariableId> seen;
    for (const std::string& name : names) {
      Column& column = columns_.emplace_back();
      // pandas gives this name to a column that it has read without one.
      const bool unnamed = name.starts_with("Unnamed: 0") && vocabulary_.Matches(name).empty();
      column.numbers_rows = unnamed || (name.empty() && columns_.size() == 1);
      if (unnamed || name.empty()) continue;
      const absl::StatusOr<VariableId> variable = vocabulary_.Find(name);
      const bool misspelt = MessageOf(variable.status()).ends_with('?');
      if (absl::IsNotFound(variable.status()) && !misspelt) {
        return lines_.Locate(NotFound("{}\nevery column must be a variable; remove any other",
                                      MessageOf(variable.status())));
      }
      SEPSET_RETURN_IF_ERROR(lines_.Locate(variable.status()));
      if (!seen.insert(*variable).second) {
        return lines_.Locate(InvalidArgument("{} has two columns", Quoted(name)));
      }
      column.variable = *variable;
    }
    return absl::OkStatus();
  }

  std::string Warning() const override {
    if (skipped_.count == 0) return {};
    const bool one = skipped_.count == 1;
    return MessageOf(lines_.Locate(
        skipped_.first_line,
        InvalidArgument("skipped {}{}; for a case with no evidence, write ? in a cell of {}",
                        Counted(skipped_.count, "empty row"), one ? "" : " from here on",
                        one ? "the row" : "each")));
  }

 private:
  struct Rows {
    void Add(int64_t line) {
      if (count++ == 0) first_line = line;
    }

    int64_t count = 0;
    int64_t first_line = 0;
  };

  struct Column {
    VariableId variable = kNone;
    bool numbers_rows = false;
    absl::flat_hash_map<std::string, int> states;  // Of the spellings met so far.
  };

  // A row of bare separators is a case with no evidence, so that results line up with rows. Below
  // the data, such rows are mostly what a spreadsheet keeps of cells that were once in use.
  absl::Status SeekRow() {
    const auto bare = [this](char c) { return c == separator_ || IsSpace(c); };
    while (true) {
      SEPSET_ASSIGN_OR_RETURN(next_row_, lines_.Next());
      if (!next_row_ && cases_ > 0) {
        if (skipped_.count == 0) skipped_.first_line = empty_rows_.first_line;
        skipped_.count += std::exchange(empty_rows_.count, 0);
      }
      if (!next_row_ || !std::ranges::all_of(*next_row_, bare)) return absl::OkStatus();
      if (next_row_->find(separator_) != std::string_view::npos) {
        empty_rows_.Add(lines_.number());
      } else if (columns_.size() == 1) {
        skipped_.Add(lines_.number());  // With one column, an empty row is saved as a blank line.
      }
    }
  }

  absl::StatusOr<bool> ReadCase(std::vector<Finding>& findings) override {
    if (empty_rows_.count == 0 && !next_row_) SEPSET_RETURN_IF_ERROR(SeekRow());
    if (empty_rows_.count > 0) {
      --empty_rows_.count;
      ++cases_;
      return true;
    }
    std::optional<std::string_view> line = std::exchange(next_row_, std::nullopt);
    if (!line) return false;

    const int64_t first_line = lines_.number();
    absl::Status status;
    size_t column = 0;
    const auto on_cell = [&](std::string_view cell) {
      if (!cell.empty() && status.ok()) status = ReadCell(column, cell, findings);
      ++column;
    };
    for (size_t bytes = 0; !splitter_.Feed(*line, on_cell);) {
      bytes += line->size() + 1;
      SEPSET_ASSIGN_OR_RETURN(line, lines_.Next());
      if (!line || bytes > kMaxLineBytes) {
        status = InvalidArgument("a quote in this row is never closed");
        break;
      }
    }
    if (!status.ok()) return lines_.Locate(first_line, status);
    ++cases_;
    return true;
  }

  absl::Status ReadCell(size_t index, std::string_view cell, std::vector<Finding>& findings) {
    if (index >= columns_.size() || columns_[index].variable == kNone) {
      // pandas and R number the rows in a first column without a name, from 0 and from 1.
      const bool numbered = index < columns_.size() && columns_[index].numbers_rows;
      const int64_t number = numbered ? ParseCount(cell).value_or(kNone) : kNone;
      if (number == cases_ || number == cases_ + 1 || Trim(cell).empty()) return absl::OkStatus();
      return InvalidArgument("{} is in column {}, for which the header names no variable",
                             Quoted(cell), index + 1);
    }
    Column& column = columns_[index];
    auto known = column.states.find(absl::string_view(cell.data(), cell.size()));
    if (known == column.states.end()) {
      SEPSET_ASSIGN_OR_RETURN(const std::optional<int> state,
                              vocabulary_.FindStateOrGap(column.variable, cell));
      // Padding can spell a state in endless ways.
      if (column.states.size() > 4 * vocabulary_.entries()[column.variable].states.size() + 16) {
        column.states.clear();
      }
      known = column.states.emplace(cell, state.value_or(kNone)).first;
    }
    if (known->second != kNone) findings.push_back({column.variable, known->second});
    return absl::OkStatus();
  }

  LineReader lines_;
  Vocabulary vocabulary_;
  char separator_;
  Splitter splitter_;
  std::vector<Column> columns_;
  int64_t cases_ = 0;
  Rows empty_rows_;  // Read, and still to be given out before the next row.
  Rows skipped_;
  std::optional<std::string_view> next_row_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CaseReader>> OpenCsv(LineReader lines,
                                                    const Vocabulary& vocabulary) {
  SEPSET_ASSIGN_OR_RETURN(const Header header, FindHeader(lines, vocabulary));
  auto reader = std::make_unique<CsvReader>(std::move(lines), vocabulary, header.separator);
  SEPSET_RETURN_IF_ERROR(reader->SetColumns(header.cells));
  return reader;
}

}  // namespace sepset::formats
