// Text for JSON output.
#pragma once

#include <absl/strings/str_join.h>

#include <string>
#include <string_view>

namespace sepset {

// A JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string JsonString(std::string_view text);

// A count too large for a double is given as the largest double, since JSON has no infinity.
std::string JsonCount(double count);

// `format` gives the JSON of one item.
template <typename Items, typename Format>
std::string JsonList(const Items& items, Format format) {
  return absl::StrJoin(items, ", ",
                       [&](std::string* out, const auto& item) { *out += format(item); });
}

template <typename Items, typename Format>
std::string JsonArray(const Items& items, Format format) {
  return "[" + JsonList(items, format) + "]";
}

}  // namespace sepset
