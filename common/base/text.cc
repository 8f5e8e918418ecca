#include "common/base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>

namespace sepset {
namespace {

bool IsAscii(std::string_view text) { return std::ranges::all_of(text, absl::ascii_isascii); }

const utf8proc_uint8_t* Bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

}  // namespace

bool IsUtf8(std::string_view text) {
  return IsAscii(text) ||
         utf8proc_decompose(Bytes(text), std::ssize(text), nullptr, 0, UTF8PROC_STABLE) >= 0;
}

std::string Fold(std::string_view text) {
  if (IsAscii(text)) return absl::AsciiStrToLower(std::string(Trim(text)));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(Bytes(std::string(text))), std::free);
  return std::string(folded ? Trim(reinterpret_cast<const char*>(folded.get())) : text);
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 120;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

std::optional<double> ParseNumber(std::string_view text) {
  double value = 0;
  if (!absl::SimpleAtod({text.data(), text.size()}, &value)) return std::nullopt;
  return value;
}

std::optional<int> ParseCount(std::string_view text) {
  text = Trim(text);
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value < 0) return std::nullopt;
  return value;
}

}  // namespace sepset
