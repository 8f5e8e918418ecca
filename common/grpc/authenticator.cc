#include "common/grpc/authenticator.h"

#include <algorithm>

#include "common/grpc/grpc_wire.h"

namespace sepset {
namespace {

std::string Describe(const Caller& caller) {
  if (caller.role == Caller::Role::kNeighbour) return caller.name;
  return fmt::format("the {}", wire::kRoleNames[static_cast<int>(caller.role)]);
}

}  // namespace

absl::StatusOr<Authenticator> Authenticator::Create(const std::vector<Caller::Role>& roles,
                                                    const std::vector<GrpcServer::Pin>& pins) {
  Authenticator authenticator;
  authenticator.roles_ = roles;
  for (const auto& [pem, caller] : pins) {
    const std::string description = "the certificate pinned for " + Describe(caller);
    const absl::StatusOr<CertificateInfo> certificate = InspectCertificate(pem);
    if (!certificate.ok()) return WithContext(description, certificate.status());
    const Caller& first =
        authenticator.pins_.try_emplace(certificate->pem, Pinned{caller, *certificate, description})
            .first->second.caller;
    if (first.role != caller.role || first.name != caller.name) {
      return InvalidArgument("{} and {} have the same certificate; each needs its own",
                             Describe(first), Describe(caller));
    }
  }
  return authenticator;
}

Caller Authenticator::FromClaim(std::optional<std::string_view> role, std::string_view name) const {
  if (!role) return Grant({Caller::Role::kOwner});
  const auto* const known = std::ranges::find(wire::kRoleNames, *role);
  if (known == wire::kRoleNames.end()) return {};
  return Grant({static_cast<Caller::Role>(known - wire::kRoleNames.begin()), std::string(name)});
}

absl::StatusOr<Caller> Authenticator::FromCertificate(const std::string& pem) const {
  const auto found = pins_.find(pem);
  if (found == pins_.end()) {
    SEPSET_ASSIGN_OR_RETURN(const CertificateInfo unknown, InspectCertificate(pem));
    return PermissionDenied(
        "a caller presented the certificate with fingerprint {}, which is not pinned; if it is a "
        "neighbour's or the coordinator's new one, name it in the config",
        unknown.fingerprint);
  }
  const Pinned& pinned = found->second;
  SEPSET_RETURN_IF_ERROR(CheckValidNow(pinned.certificate, pinned.description));
  return Grant(pinned.caller);
}

Caller Authenticator::Grant(Caller caller) const {
  if (std::ranges::find(roles_, caller.role) == roles_.end()) return {};
  return caller;
}

}  // namespace sepset
