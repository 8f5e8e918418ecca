// The two kinds of address: "unix:PATH" and "HOST:PORT".
#pragma once

#include <string>
#include <string_view>

#include "common/base/status.h"

namespace sepset {

struct Address {
  std::string socket_path;  // Empty for TCP.
  std::string host;         // An IPv6 address keeps its brackets.
  int port = 0;

  bool is_unix() const { return !socket_path.empty(); }
};

// Also refuses a path that is too long for a socket.
absl::StatusOr<Address> ParseAddress(std::string_view text);

}  // namespace sepset
