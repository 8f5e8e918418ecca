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

// Calls visit(code point, its bytes), with -1 for each byte that is not UTF-8.
template <typename Visit>
void ForEachCodePoint(std::string_view text, Visit visit) {
  while (!text.empty()) {
    utf8proc_int32_t code = -1;
    const size_t length = std::max<ssize_t>(1, utf8proc_iterate(Bytes(text), text.size(), &code));
    visit(code, text.substr(0, length));
    text.remove_prefix(length);
  }
}

bool ControlsTerminal(utf8proc_int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return reorders || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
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

std::string Printable(std::string_view text) {
  std::string printable;
  ForEachCodePoint(text, [&](utf8proc_int32_t code, std::string_view bytes) {
    if (code >= 0 && !ControlsTerminal(code)) {
      printable += bytes;
    } else if (bytes.size() == 1) {
      printable += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    } else {
      printable += fmt::format("\\u{:04x}", code);
    }
  });
  return printable;
}

int Width(std::string_view printable) {
  int width = 0;
  ForEachCodePoint(printable, [&](utf8proc_int32_t code, std::string_view) {
    width += utf8proc_charwidth(code);
  });
  return width;
}

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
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
