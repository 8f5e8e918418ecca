#include "common/base/address.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <sys/un.h>

#include <algorithm>

#include "common/base/text.h"

namespace sepset {
namespace {

constexpr size_t kMaxSocketPath = sizeof(sockaddr_un::sun_path) - 1;

bool IsHost(std::string_view host) {
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  return !host.empty() && std::ranges::all_of(host, [&](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_' || (bracketed && c == ':');
  });
}

}  // namespace

absl::StatusOr<Address> ParseAddress(std::string_view text) {
  if (text.starts_with("unix:")) {
    std::string_view path = text.substr(5);
    if (path.starts_with("///")) path.remove_prefix(2);  // The URI form, which gRPC's tools use.
    if (path.size() > kMaxSocketPath) {
      return InvalidArgument(
          "the socket path {} is too long: it has {} bytes, and the limit is {}; use a folder with "
          "a shorter path",
          Quoted(path), path.size(), kMaxSocketPath);
    }
    if (!path.empty()) return Address{.socket_path = std::string(path)};
  } else if (const size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    Address address{.host = std::string(text.substr(0, colon))};
    if (IsHost(address.host) &&
        absl::SimpleAtoi(std::string(text.substr(colon + 1)), &address.port) && address.port >= 0 &&
        address.port <= 65535) {
      return address;
    }
  }
  return InvalidArgument("{} is not an address: write HOST:PORT, [IPV6]:PORT or unix:PATH",
                         Quoted(text));
}

}  // namespace sepset
