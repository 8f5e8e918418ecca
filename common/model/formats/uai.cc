// The BAYES form of the UAI competitions' format. Variables and states are named by their indices.

#include <algorithm>

#include "common/model/formats/network_builder.h"
#include "common/model/formats/readers.h"
#include "common/model/formats/scanner.h"
#include "common/model/formats/uai_order.h"
#include "common/model/limits.h"

namespace sepset::formats {
namespace {

class UaiReader {
 public:
  explicit UaiReader(const Source& source)
      : source_(source), in_(source, '#'), builder_(source), order_(source) {}

  absl::StatusOr<Model> Read() && {
    if (in_.TakeKeyword("markov")) {
      return source_.Error(in_.at(), "this is a MARKOV network; Sepset takes only BAYES");
    }
    if (!in_.TakeKeyword("bayes")) return in_.Expected("BAYES");
    SEPSET_RETURN_IF_ERROR(ReadVariables());
    SEPSET_ASSIGN_OR_RETURN(const int count, Count("a count of tables", 0, variables_));
    std::vector<std::vector<Token>> scopes(count);
    for (std::vector<Token>& scope : scopes) SEPSET_RETURN_IF_ERROR(ReadScope(scope));
    SEPSET_RETURN_IF_ERROR(ReadTables(scopes));
    return std::move(builder_).Finish();
  }

 private:
  absl::StatusOr<int> Count(std::string_view what, size_t least, size_t most) {
    in_.Peek();
    const std::string_view rest = in_.rest();
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t\r\n#"));
    const std::optional<int> count = ParseCount(word);
    if (!count || *count < least || *count > most) {
      return in_.Expected(fmt::format("{} from {} to {}", what, least, most));
    }
    in_.Skip(word.size());
    return *count;
  }

  Token Numeral(size_t number) {
    while (numerals_.size() <= number) numerals_.push_back(std::to_string(numerals_.size()));
    return {numerals_[number], in_.at()};
  }

  absl::Status ReadVariables() {
    SEPSET_ASSIGN_OR_RETURN(variables_, Count("a count of variables", 1, kMaxVariables));
    std::vector<Token> states;
    size_t all_states = 0;
    for (int variable = 0; variable < variables_; ++variable) {
      SEPSET_ASSIGN_OR_RETURN(const int count, Count("a count of states", 1, kMaxStates));
      // Each state needs a number further on, which bounds what a short file can make us allocate.
      all_states += count;
      if (all_states > source_.text.size()) {
        return source_.Error(in_.at(), "the file is too short for the tables of so many states");
      }
      states.clear();
      for (int state = 0; state < count; ++state) states.push_back(Numeral(state));
      SEPSET_RETURN_IF_ERROR(builder_.AddVariable(Numeral(variable), states));
    }
    return absl::OkStatus();
  }

  absl::Status ReadScope(std::vector<Token>& scope) {
    SEPSET_ASSIGN_OR_RETURN(const int size, Count("the size of a scope", 1,
                                                  std::min<size_t>(variables_, kMaxParents + 1)));
    while (scope.size() < size) {
      SEPSET_ASSIGN_OR_RETURN(const int variable, Count("a variable", 0, variables_ - 1));
      scope.push_back(Numeral(variable));
    }
    order_.AddScope(in_.rest());
    return absl::OkStatus();
  }

  absl::Status ReadTable(const std::vector<Token>& scope, TableDraft& draft) {
    draft.Reset(scope.back());
    draft.parents.assign(scope.begin(), scope.end() - 1);
    in_.set_subject(draft.child.text);
    SEPSET_ASSIGN_OR_RETURN(const size_t entries, builder_.CountEntries(draft));
    SEPSET_RETURN_IF_ERROR(Count("a count of entries", entries, entries).status());
    const size_t at = in_.at();
    in_.Numbers(draft.numbers, entries);
    if (draft.numbers.size() < entries) return in_.Expected("a number");
    draft.EndPart(TableDraft::Part::Kind::kChildFastest, at);

    std::vector<size_t> sizes;
    sizes.reserve(scope.size());
    for (const Token& name : scope) sizes.push_back(builder_.Find(name.text)->states.size());
    order_.AddTable(at, sizes, draft.numbers);
    return absl::OkStatus();
  }

  absl::Status ReadTables(const std::vector<std::vector<Token>>& scopes) {
    TableDraft draft;
    // Reading goes on after a faulty table, since the others may show that its order is the cause.
    absl::Status first_fault;
    for (const std::vector<Token>& scope : scopes) {
      const absl::Status read = ReadTable(scope, draft);
      first_fault.Update(read);
      if (!read.ok()) return first_fault;
      if (first_fault.ok()) first_fault = builder_.AddTable(draft);
    }
    SEPSET_RETURN_IF_ERROR(order_.Finish());
    SEPSET_RETURN_IF_ERROR(first_fault);
    in_.set_subject({});
    return in_.AtEnd() ? absl::OkStatus() : in_.Expected("the end of the file");
  }

  const Source& source_;
  Scanner in_;
  NetworkBuilder builder_;
  UaiOrderCheck order_;
  int variables_ = 0;
  std::deque<std::string> numerals_;
};

}  // namespace

absl::StatusOr<Model> ReadUai(const Source& source) { return UaiReader(source).Read(); }

}  // namespace sepset::formats
