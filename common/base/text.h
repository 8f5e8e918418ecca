// Helpers for the text that users write.
#pragma once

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

// The number that the whole text spells, padding apart. It may be infinite or NaN.
std::optional<double> ParseNumber(std::string_view text);

// The same for a whole number that is not negative.
std::optional<int> ParseCount(std::string_view text);

}  // namespace sepset
