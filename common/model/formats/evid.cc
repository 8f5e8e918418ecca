// UAI evidence. A case is a count, and then so many pairs of a variable's index and a state's. The
// file holds one case or, in the form of the 2010 competition, a count of cases and then the cases.

#include <algorithm>

#include "common/base/text.h"
#include "common/model/formats/case_readers.h"
#include "common/model/formats/scanner.h"

namespace sepset::formats {
namespace {

class EvidReader : public CaseReader {
 public:
  EvidReader(LineReader lines, Vocabulary vocabulary)
      : lines_(std::move(lines)), vocabulary_(std::move(vocabulary)) {
    const std::vector<Vocabulary::Entry>& entries = vocabulary_.entries();
    one_model_ = std::ranges::all_of(entries, [&](const Vocabulary::Entry& entry) {
      return entry.holders.size() <= 1 && entry.holders == entries.front().holders;
    });
  }

  // Finds out whether the file starts with a count of cases. A case is an odd count of numbers, and
  // no line ends within a pair. So there is a count of cases exactly when the first line (with the
  // second, if the first is a lone number) holds an even count of numbers.
  absl::Status Start() {
    lines_.Mark();
    size_t count = 0;
    while (count < 2) {
      SEPSET_ASSIGN_OR_RETURN(const bool more, HasNumber());
      if (!more) break;
      count += words_.size();
      next_ = words_.size();
    }
    SEPSET_RETURN_IF_ERROR(lines_.RewindTo(0));
    if (count % 2 == 0) {
      SEPSET_ASSIGN_OR_RETURN(cases_left_, Number("a count"));
    }
    return CheckEnd();
  }

 private:
  absl::StatusOr<bool> ReadCase(std::vector<Finding>& findings) override {
    if (cases_left_ == 0) return false;
    SEPSET_ASSIGN_OR_RETURN(const int count, Number("a count of findings"));
    const std::vector<Vocabulary::Entry>& entries = vocabulary_.entries();
    for (int i = 0; i < count; ++i) {
      SEPSET_ASSIGN_OR_RETURN(const int index, Number("the index of a variable"));
      SEPSET_ASSIGN_OR_RETURN(const VariableId variable, VariableAt(index));
      SEPSET_ASSIGN_OR_RETURN(const int state, Number("the index of a state"));
      if (state >= entries[variable].states.size()) {
        return lines_.Locate(InvalidArgument("{} has no state {}: its {} count from 0",
                                             Quoted(entries[variable].name), state,
                                             entries[variable].states.size()));
      }
      findings.push_back({variable, state});
    }
    --cases_left_;
    SEPSET_RETURN_IF_ERROR(CheckEnd());
    return true;
  }

  // With one model, an index is a position. Several models have no common order, so the index must
  // then be a variable's name, as it is in the subnets that `split` makes of a UAI network.
  absl::StatusOr<VariableId> VariableAt(int index) const {
    const size_t count = vocabulary_.entries().size();
    if (one_model_) {
      if (index < count) return index;
      return lines_.Locate(
          InvalidArgument("there is no variable {}: the {} count from 0", index, count));
    }
    const std::span<const VariableId> named = vocabulary_.Matches(std::to_string(index));
    if (named.size() == 1) return named.front();
    return lines_.Locate(InvalidArgument(
        "in a system of several models an index must be one variable's name, and {} is not; give "
        "the cases as CSV",
        index));
  }

  // Checks that nothing follows the last case. This runs before that case is returned, since extra
  // numbers may mean that it was misread.
  absl::Status CheckEnd() {
    if (cases_left_ > 0) return absl::OkStatus();
    SEPSET_ASSIGN_OR_RETURN(const bool more, HasNumber());
    if (!more) return absl::OkStatus();
    return lines_.Locate(InvalidArgument("the file goes on after all that its counts announce"));
  }

  absl::StatusOr<bool> HasNumber() {
    while (next_ == words_.size()) {
      SEPSET_ASSIGN_OR_RETURN(const std::optional<std::string_view> line, lines_.Next());
      if (!line) return false;
      words_.clear();
      next_ = 0;
      SplitWords({line->substr(0, line->find('#'))}, words_);
    }
    return true;
  }

  absl::StatusOr<int> Number(std::string_view what) {
    SEPSET_ASSIGN_OR_RETURN(const bool more, HasNumber());
    if (const auto number = more ? ParseCount(words_[next_++].text) : std::nullopt) return *number;
    return lines_.Locate(
        InvalidArgument("expected {}, but found {}", what,
                        more ? Quoted(words_[next_ - 1].text) : "the end of the file"));
  }

  LineReader lines_;
  Vocabulary vocabulary_;
  bool one_model_ = true;
  std::vector<Token> words_;  // Of the current line.
  size_t next_ = 0;
  int cases_left_ = 1;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CaseReader>> OpenEvid(LineReader lines,
                                                     const Vocabulary& vocabulary) {
  auto reader = std::make_unique<EvidReader>(std::move(lines), vocabulary);
  SEPSET_RETURN_IF_ERROR(reader->Start());
  return reader;
}

}  // namespace sepset::formats
