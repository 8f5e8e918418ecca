// Helpers for the text that users write and read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sepset {

inline bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline std::string_view Trim(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

bool IsUtf8(std::string_view text);

// A key that is the same for texts that differ only in padding, letter case or Unicode form.
std::string Fold(std::string_view text);

// For a message: in double quotes, cut short if long, and valid, printable UTF-8 whatever it was.
std::string Quoted(std::string_view text);

// Escapes control characters, marks that reorder text, and bytes that are not UTF-8, so that a
// user's text cannot drive the terminal.
std::string Printable(std::string_view text);

// The columns that printable text takes on a terminal.
int Width(std::string_view printable);

// Such as "1 agent" or "5 agents".
std::string Counted(int64_t count, std::string_view noun);

// The number that the whole text spells, padding apart. It may be infinite or NaN.
std::optional<double> ParseNumber(std::string_view text);

// The same for a whole number that is not negative.
std::optional<int> ParseCount(std::string_view text);

}  // namespace sepset
