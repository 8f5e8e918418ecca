// Cozman's "The Interchange Format for Bayesian Networks", as JavaBayes, bnlearn, pgmpy and aGrUM
// write it. The last three leave names unquoted, even those with spaces or brackets.

#include <optional>

#include "common/model/formats/network_builder.h"
#include "common/model/formats/readers.h"
#include "common/model/formats/scanner.h"
#include "common/model/limits.h"

namespace sepset::formats {
namespace {

using Kind = TableDraft::Part::Kind;

constexpr CharSet kTitleEnds("{\r\n");
constexpr CharSet kWordEnds(" \t\r\n[]{};");
constexpr CharSet kFamilyEnds(",|(){\"\r\n");
constexpr CharSet kStateEnds(",}\r\n");
constexpr CharSet kLabelEnds(",()\r\n");

class BifReader {
 public:
  explicit BifReader(const Source& source) : source_(source), in_(source, '/'), builder_(source) {}

  absl::StatusOr<Model> Read() && {
    while (!in_.AtEnd()) {
      in_.set_subject({});
      if (in_.Take(';')) continue;
      SEPSET_RETURN_IF_ERROR(in_.TakeKeyword("variable")      ? ReadVariable()
                             : in_.TakeKeyword("probability") ? ReadProbability()
                             : in_.TakeKeyword("network")
                                 ? SkipNetwork()
                                 : in_.Expected("network, variable or probability"));
    }
    return std::move(builder_).Finish();
  }

 private:
  absl::Status SkipNetwork() {
    if (in_.Peek() != '{') SEPSET_RETURN_IF_ERROR(in_.Name(kTitleEnds).status());
    SEPSET_RETURN_IF_ERROR(in_.Expect('{'));
    while (!in_.Take('}')) SEPSET_RETURN_IF_ERROR(SkipProperty("property or \"}\""));
    return absl::OkStatus();
  }

  // A property is free text up to a semicolon, which quotes may hide.
  absl::Status SkipProperty(std::string_view expected) {
    if (in_.Take(';')) return absl::OkStatus();
    if (!in_.TakeKeyword("property")) return in_.Expected(expected);
    const std::string_view rest = in_.rest();
    size_t end = 0;
    for (; end < rest.size() && rest[end] != ';'; ++end) {
      if (rest[end] != '"') continue;
      const size_t close = rest.find_first_of("\"\r\n", end + 1);
      if (close != std::string_view::npos && rest[close] == '"') end = close;
    }
    in_.Skip(end);
    return in_.Expect(';');
  }

  absl::Status ReadVariable() {
    SEPSET_ASSIGN_OR_RETURN(const Token name, in_.Name(kTitleEnds));
    in_.set_subject(name.text);
    SEPSET_RETURN_IF_ERROR(in_.Expect('{'));
    states_.clear();
    while (!in_.Take('}')) {
      SEPSET_RETURN_IF_ERROR(states_.empty() && in_.TakeKeyword("type")
                                 ? ReadType(name)
                                 : SkipProperty("one type, property or \"}\""));
    }
    return builder_.AddVariable(name, states_);
  }

  absl::Status ReadType(const Token& name) {
    if (!in_.TakeKeyword("discrete")) {
      return source_.Unsupported(name, "of type " + Quoted(in_.Until(kWordEnds).text));
    }
    SEPSET_RETURN_IF_ERROR(in_.Expect('['));
    const Token declared = in_.Until(kWordEnds);
    const std::optional<int> count = ParseCount(declared.text);
    SEPSET_RETURN_IF_ERROR(in_.Expect(']'));
    in_.Take('=');
    SEPSET_RETURN_IF_ERROR(in_.Expect('{'));
    SEPSET_RETURN_IF_ERROR(ReadStates('}', kStateEnds, count.value_or(0), states_));
    if (count != states_.size()) {
      return source_.Error(declared.at, "{} declares {} states, but lists {}", Quoted(name.text),
                           count ? std::to_string(*count) : Quoted(declared.text), states_.size());
    }
    return absl::OkStatus();
  }

  // Appends the states up to `close`. A name may contain spaces, so spaces count as separators only
  // if there would otherwise be fewer than `count` states.
  absl::Status ReadStates(char close, const CharSet& ends, size_t count, std::vector<Token>& list) {
    const size_t begin = list.size();
    bool quoted = false;
    while (!in_.Take(close)) {
      if (in_.Peek() == '"') {
        quoted = true;
        SEPSET_ASSIGN_OR_RETURN(list.emplace_back(), in_.String());
      } else if (list.emplace_back(BareState(ends)).text.empty()) {
        return in_.Expected("a state");
      }
      SEPSET_RETURN_IF_ERROR(in_.CheckLength(list.size() - begin, kMaxStates, "states"));
      in_.Take(',');
    }
    if (list.size() - begin < count && !quoted) {
      const std::vector<Token> phrases(list.begin() + begin, list.end());
      list.resize(begin);
      for (const Token& phrase : phrases) SplitWords(phrase, list);
    }
    return absl::OkStatus();
  }

  // An unquoted state. Within brackets, the characters of `ends` do not end it, as in "(0.5, 1]"
  // and "low (0-5)".
  Token BareState(const CharSet& ends) {
    const std::string_view rest = in_.rest();
    const size_t at = in_.at();
    if (!rest.starts_with('[') && !rest.starts_with('(')) in_.Until(ends);
    while (in_.rest().starts_with('(') || in_.rest().starts_with('[')) {
      if (bracket_end_ <= in_.at()) {
        bracket_end_ = source_.text.find_first_of(")][}\r\n", in_.at() + 1);
      }
      const bool closed =
          bracket_end_ != std::string::npos && CharSet(")][").has(source_.text[bracket_end_]);
      in_.Skip(closed ? bracket_end_ + 1 - in_.at() : 1);
      if (in_.rest().empty() || !ends.has(in_.rest().front())) in_.Until(ends);
    }
    return {Trim(rest.substr(0, in_.at() - at)), at};
  }

  // "( child | a, b )", where the bar and the commas are optional.
  absl::Status ReadFamily() {
    SEPSET_RETURN_IF_ERROR(in_.Expect('('));
    family_.clear();
    do {
      const bool quoted = in_.Peek() == '"';
      SEPSET_ASSIGN_OR_RETURN(const Token name, in_.Name(kFamilyEnds));
      if (quoted || builder_.Find(name.text) != nullptr) {
        family_.push_back(name);
      } else {
        SplitWords(name, family_);
      }
      if (family_.empty()) return in_.Expected("a name");
      in_.set_subject(family_.front().text);
      SEPSET_RETURN_IF_ERROR(in_.CheckLength(family_.size() - 1, kMaxParents, "parents"));
      if (!in_.Take(',')) in_.Take('|');
    } while (!in_.Take(')'));
    draft_.Reset(family_.front());
    draft_.parents.assign(family_.begin() + 1, family_.end());
    return absl::OkStatus();
  }

  absl::Status ReadProbability() {
    SEPSET_RETURN_IF_ERROR(ReadFamily());
    SEPSET_RETURN_IF_ERROR(in_.Expect('{'));
    while (!in_.Take('}')) {
      const size_t at = in_.at();
      Kind kind = Kind::kRow;
      if (in_.Take('(')) {
        SEPSET_RETURN_IF_ERROR(ReadStates(')', kLabelEnds, draft_.parents.size(), draft_.labels));
      } else if (in_.TakeKeyword("table")) {
        kind = Kind::kChildSlowest;
      } else if (in_.TakeKeyword("default")) {
        kind = Kind::kDefault;
      } else {
        SEPSET_RETURN_IF_ERROR(SkipProperty("a row, table, default or \"}\""));
        continue;
      }
      in_.Numbers(draft_.numbers);
      if (!in_.Take(';') && in_.Peek() != '}') return in_.Expected("a number or \";\"");
      draft_.EndPart(kind, at);
    }
    return builder_.AddTable(draft_);
  }

  const Source& source_;
  Scanner in_;
  NetworkBuilder builder_;
  std::vector<Token> states_;
  std::vector<Token> family_;
  TableDraft draft_;
  size_t bracket_end_ = 0;  // Kept, so that a line of unclosed brackets is searched only once.
};

}  // namespace

absl::StatusOr<Model> ReadBif(const Source& source) { return BifReader(source).Read(); }

}  // namespace sepset::formats
