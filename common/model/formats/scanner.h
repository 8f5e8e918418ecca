// The words, strings and numbers of the text formats. Hand-written, as reading a model is most of
// a cold start, and what a BIF name may hold depends on where it stands.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/text.h"
#include "common/model/formats/source.h"

namespace sepset::formats {

class CharSet {
 public:
  constexpr explicit CharSet(std::string_view members) {
    has_[0] = true;  // The text ends with a null, at which every scan must stop.
    for (const char c : members) has_[static_cast<unsigned char>(c)] = true;
  }
  constexpr bool has(char c) const { return has_[static_cast<unsigned char>(c)]; }

 private:
  std::array<bool, 256> has_{};
};

class Scanner {
 public:
  // `comment` is the character that starts a comment to the end of the line. '/' means both kinds
  // of C++ comment.
  Scanner(const Source& source, char comment)
      : source_(source), next_(source.text.c_str()), comment_(comment) {}

  // Skips white space and comments, and returns the next character: null at the end.
  char Peek() {
    while (IsSpace(*next_) || (*next_ == comment_ && SkipComment())) ++next_;
    return *next_;
  }
  bool AtEnd() { return Peek() == '\0' && at() == source_.text.size(); }
  bool Take(char c) {
    if (Peek() != c) return false;
    ++next_;
    return true;
  }
  absl::Status Expect(char c);

  // Takes the word if it is next, in any letter case.
  bool TakeKeyword(std::string_view keyword);
  // The text up to one of `stops` or a comment, trimmed. It may be empty.
  Token Until(const CharSet& stops);
  // The string whose opening quote is next. A backslash escapes a quote or a backslash.
  absl::StatusOr<Token> String();
  // A quoted string, or else the text that Until gives, which must not be empty.
  absl::StatusOr<Token> Name(const CharSet& stops);
  // Appends the numbers that come next, with or without commas.
  void Numbers(std::vector<double>& numbers, size_t until_size = SIZE_MAX);

  // "expected `what`, but found ...", about the next word.
  absl::Status Expected(std::string_view what);
  // Fails if `length` is over `most`. Call it as a list grows, to refuse a huge one before it takes
  // much memory.
  absl::Status CheckLength(size_t length, size_t most, std::string_view items) const;
  // Errors then say that they are about this variable.
  void set_subject(std::string_view variable) { subject_ = variable; }

  size_t at() const { return next_ - source_.text.data(); }
  std::string_view rest() const { return std::string_view(source_.text).substr(at()); }
  void Skip(size_t count) { next_ += count; }

 private:
  // Moves to the last character of a comment, if one starts here.
  bool SkipComment();
  bool AtComment() const {
    return *next_ == comment_ && (comment_ != '/' || next_[1] == '/' || next_[1] == '*');
  }

  const Source& source_;
  const char* next_;
  char comment_;
  std::string_view subject_;
  std::deque<std::string> unescaped_;  // Tokens point into it.
};

// Reads a number from the start of null-terminated text that runs to `end`, and returns where it
// stops: `begin` if there is none.
const char* ScanNumber(const char* begin, const char* end, double& number);

// Appends the parts of `text` that white space separates.
void SplitWords(const Token& text, std::vector<Token>& words);

}  // namespace sepset::formats
