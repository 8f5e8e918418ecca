// What a command tells the user besides its result.
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <string>

#include "common/base/text.h"

namespace sepset {

// One line on standard error.
inline void PrintNote(const std::string& text) {
  fmt::print(stderr, "note: {}\n", Printable(text));
}

}  // namespace sepset
