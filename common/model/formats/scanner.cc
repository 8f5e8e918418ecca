#include "common/model/formats/scanner.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace sepset::formats {
namespace {

constexpr CharSet kLineEnds("\r\n");
constexpr CharSet kTokenEnds(" \t\r\n\f\v,;()[]{}\"%#/");
// Text that is pasted from a web page or a word processor has these for spaces.
constexpr std::string_view kNoBreakSpace = "\u00A0";

}  // namespace

bool Scanner::SkipComment() {
  if (!AtComment()) return false;
  if (comment_ == '/' && next_[1] == '*') {
    const size_t end = rest().find("*/", 2);
    if (end == std::string_view::npos) return false;
    next_ += end + 1;
  } else {
    while (!kLineEnds.has(next_[1])) ++next_;
  }
  return true;
}

absl::Status Scanner::Expect(char c) {
  return Take(c) ? absl::OkStatus() : Expected(Quoted({&c, 1}));
}

bool Scanner::TakeKeyword(std::string_view keyword) {
  if (absl::ascii_tolower(Peek()) != keyword[0] ||
      !absl::StartsWithIgnoreCase({next_, rest().size()}, {keyword.data(), keyword.size()})) {
    return false;
  }
  const char after = next_[keyword.size()];
  if (absl::ascii_isalnum(after) || after == '_') return false;
  next_ += keyword.size();
  return true;
}

Token Scanner::Until(const CharSet& stops) {
  Peek();
  const size_t start = at();
  const char* begin = next_;
  while (!stops.has(*next_) && !AtComment()) ++next_;
  return {Trim({begin, next_}), start};
}

absl::StatusOr<Token> Scanner::String() {
  const size_t start = at();
  const char* begin = next_ + 1;
  const char* end = begin;
  bool escaped = false;
  for (; *end != '"'; ++end) {
    if (*end == '\0') return source_.Error(start, "the quote that opens here is never closed");
    if (*end != '\\' || (end[1] != '"' && end[1] != '\\')) continue;
    // Some writers of NET do not escape backslashes. So in `"C:\";` at the end of a line, the
    // second quote closes the string.
    if (comment_ == '%' && end[1] == '"' && end[2] == ';' &&
        kLineEnds.has(end[3 + std::strspn(end + 3, " \t")])) {
      continue;
    }
    escaped = true;
    ++end;
  }
  next_ = end + 1;
  if (!escaped) return Token{{begin, end}, start};
  return Token{unescaped_.emplace_back(absl::StrReplaceAll(absl::string_view(begin, end - begin),
                                                           {{"\\\\", "\\"}, {"\\\"", "\""}})),
               start};
}

absl::StatusOr<Token> Scanner::Name(const CharSet& stops) {
  if (Peek() == '"') return String();
  const Token name = Until(stops);
  if (name.text.empty()) return Expected("a name");
  return name;
}

void Scanner::Numbers(std::vector<double>& numbers, size_t until_size) {
  const char* const end = source_.text.data() + source_.text.size();
  while (numbers.size() < until_size) {
    const char first = Peek();
    if (first == ';' || first == ')') return;
    double number = 0;
    const char* stop = ScanNumber(next_, end, number);
    if (stop == next_ || !kTokenEnds.has(*stop)) return;
    numbers.push_back(number);
    next_ = stop;
    Take(',');
  }
}

absl::Status Scanner::Expected(std::string_view what) {
  std::string found = "the end of the file";
  if (!AtEnd()) {
    const char* end = next_ + 1;
    while (!kTokenEnds.has(*next_) && !kTokenEnds.has(*end)) ++end;
    const std::string_view word(next_, end);
    const std::string_view text(source_.text.data(), end);
    const std::string_view line = text.substr(text.find_last_of("\r\n") + 1);
    found = word.find(kNoBreakSpace) != word.npos
                ? "a no-break space; replace those with plain spaces"
            : line.find(kNoBreakSpace) != line.npos ? Quoted(word) + " after a no-break space"
                                                    : Quoted(word);
  }
  return source_.Error(at(), "expected {}{}, but found {}", what,
                       subject_.empty() ? "" : " for " + Quoted(subject_), found);
}

absl::Status Scanner::CheckLength(size_t length, size_t most, std::string_view items) const {
  if (length <= most) return absl::OkStatus();
  return source_.Error(at(), "{} is over the limit of {} {}", Quoted(subject_), most, items);
}

const char* ScanNumber(const char* begin, const char* end, double& number) {
  const auto [stop, error] = std::from_chars(*begin == '+' ? begin + 1 : begin, end, number);
  if (error == std::errc::invalid_argument) return begin;
  // Too small is zero, and too large is infinite.
  if (error == std::errc::result_out_of_range) number = ParseNumber({begin, stop}).value_or(0);
  return stop;
}

void SplitWords(const Token& text, std::vector<Token>& words) {
  for (std::string_view rest = Trim(text.text); !rest.empty();) {
    if (rest.starts_with(kNoBreakSpace)) {
      rest = Trim(rest.substr(kNoBreakSpace.size()));
      continue;
    }
    std::string_view word(rest.begin(), std::ranges::find_if(rest, IsSpace));
    word = word.substr(0, word.find(kNoBreakSpace));
    words.push_back({word, text.at + (word.data() - text.text.data())});
    rest = Trim(rest.substr(word.size()));
  }
}

}  // namespace sepset::formats
