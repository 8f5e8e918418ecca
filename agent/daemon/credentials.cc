#include "agent/daemon/credentials.h"

#include <map>

namespace sepset {
namespace {

// From a fingerprint to the party that has it.
using Parties = std::map<std::string, std::string>;

// Pins the certificate in `file`, if there is one, and returns it.
absl::StatusOr<std::string> Pin(const std::filesystem::path& file, const Caller& caller,
                                const std::string& party, Parties& parties,
                                Credentials& credentials) {
  if (file.empty()) return "";
  const std::string subject = fmt::format("the certificate of {}", party);
  const absl::StatusOr<std::string> pem = LoadCertificate(file);
  SEPSET_RETURN_IF_ERROR(WithContext(subject, pem.status()));
  SEPSET_ASSIGN_OR_RETURN(const CertificateInfo info, InspectCertificate(*pem));
  if (const auto [other, added] = parties.emplace(info.fingerprint, party); !added) {
    return InvalidArgument("{}, {}, is also that of {}; each party needs its own", subject,
                           file.string(), other->second);
  }
  if (const absl::Status valid = CheckValidNow(info, subject); !valid.ok()) {
    credentials.warnings.push_back(MessageOf(valid));
  }
  const bool owner = caller.role == Caller::Role::kOwner;
  (owner ? credentials.owner_pins : credentials.public_pins).push_back({*pem, caller});
  return *pem;
}

}  // namespace

absl::StatusOr<Credentials> LoadCredentials(const AgentConfig& config) {
  Credentials credentials;
  Parties parties;
  if (!config.key.empty()) {
    SEPSET_ASSIGN_OR_RETURN(credentials.identity, LoadIdentity(config.key, config.certificate));
    SEPSET_ASSIGN_OR_RETURN(const CertificateInfo own,
                            InspectCertificate(credentials.identity->certificate_pem));
    parties[own.fingerprint] = "this agent";
  }
  SEPSET_RETURN_IF_ERROR(Pin(config.coordinator_certificate, {Caller::Role::kCoordinator},
                             "the coordinator", parties, credentials)
                             .status());
  for (const auto& [name, neighbour] : config.neighbours) {
    SEPSET_ASSIGN_OR_RETURN(
        std::string pem,
        Pin(neighbour.certificate, {Caller::Role::kNeighbour, name}, name, parties, credentials));
    credentials.neighbours[name] = {neighbour.address, std::move(pem)};
  }
  SEPSET_RETURN_IF_ERROR(
      Pin(config.owner.certificate, {Caller::Role::kOwner}, "the owner", parties, credentials)
          .status());
  return credentials;
}

}  // namespace sepset
