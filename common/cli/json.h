// Text for JSON output.
#pragma once

#include <string>
#include <string_view>

namespace sepset {

// A JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string JsonString(std::string_view text);

}  // namespace sepset
