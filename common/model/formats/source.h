// The text of a model's file, and places in it.
#pragma once

#include <string>
#include <string_view>

#include "common/base/status.h"

namespace sepset::formats {

// A piece of text and the offset at which the file has it.
struct Token {
  std::string_view text;
  size_t at = 0;
};

struct Source {
  // "FILE:LINE: message". Lines are counted only now, so that reading need not count them.
  template <typename... Args>
  absl::Status Error(size_t at, fmt::format_string<Args...> format, Args&&... args) const {
    return Locate(at, InvalidArgument(format, std::forward<Args>(args)...));
  }
  absl::Status Locate(size_t at, const absl::Status& status) const;

  // For a variable that is `kind`, such as "a decision node".
  absl::Status Unsupported(const Token& variable, std::string_view kind) const;

  std::string name;  // Empty for a network that a program has built.
  std::string text;
};

}  // namespace sepset::formats
