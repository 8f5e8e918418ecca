// Decides who each of a listener's callers is. Private to this folder.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "common/grpc/grpc_server.h"

namespace sepset {

// Thread-safe.
class Authenticator {
 public:
  static absl::StatusOr<Authenticator> Create(const std::vector<Caller::Role>& roles,
                                              const std::vector<GrpcServer::Pin>& pins);

  // The caller on a Unix socket that states this role, or none, and this name.
  Caller FromClaim(std::optional<std::string_view> role, std::string_view name) const;

  // The caller that a certificate, as CertificateInfo::pem, is pinned to. Fails for any other, and
  // for one that is out of date.
  absl::StatusOr<Caller> FromCertificate(const std::string& pem) const;

 private:
  struct Pinned {
    Caller caller;
    CertificateInfo certificate;
    std::string description;
  };

  Caller Grant(Caller caller) const;

  std::vector<Caller::Role> roles_;
  absl::flat_hash_map<std::string, Pinned> pins_;
};

}  // namespace sepset
