// Text for JSON output.
#pragma once

#include <string>
#include <string_view>

namespace sepset {

// A JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string JsonString(std::string_view text);

// `format` gives the JSON of one item.
template <typename Items, typename Format>
std::string JsonList(const Items& items, Format format) {
  std::string list;
  for (const auto& item : items) list += (list.empty() ? "" : ", ") + format(item);
  return list;
}

template <typename Items, typename Format>
std::string JsonArray(const Items& items, Format format) {
  return "[" + JsonList(items, format) + "]";
}

}  // namespace sepset
