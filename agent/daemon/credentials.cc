#include "agent/daemon/credentials.h"

#include <map>

namespace sepset {
namespace {

// From a fingerprint to the party that has it.
using Parties = std::map<std::string, std::string>;

// Pins the certificates in `files`, and returns them.
absl::StatusOr<std::vector<std::string>> Pin(const AgentConfig::Pinned& files, const Caller& caller,
                                             const std::string& party, Parties& parties,
                                             Credentials& credentials) {
  const std::string subject = fmt::format("the certificate of {}", party);
  const bool owner = caller.role == Caller::Role::kOwner;
  std::vector<std::string> pinned;
  absl::Status validity;  // OK if any of them is valid.
  for (const std::filesystem::path& file : files) {
    const absl::StatusOr<std::vector<std::string>> pems = LoadCertificates(file);
    SEPSET_RETURN_IF_ERROR(WithContext(subject, pems.status()));
    for (const std::string& pem : *pems) {
      SEPSET_ASSIGN_OR_RETURN(const CertificateInfo info, InspectCertificate(pem));
      if (const auto holder = parties.emplace(info.fingerprint, party).first;
          holder->second != party) {
        return InvalidArgument("{}, {}, is also that of {}; each party needs its own", subject,
                               file.string(), holder->second);
      }
      if (pinned.empty() || !validity.ok()) validity = CheckValidNow(info, subject);
      (owner ? credentials.owner_pins : credentials.public_pins).push_back({pem, caller});
      pinned.push_back(pem);
    }
  }
  if (!validity.ok()) credentials.warnings.push_back(MessageOf(validity));
  return pinned;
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
  SEPSET_RETURN_IF_ERROR(Pin(config.coordinator_certificates, {Caller::Role::kCoordinator},
                             "the coordinator", parties, credentials)
                             .status());
  for (const auto& [name, neighbour] : config.neighbours) {
    SEPSET_ASSIGN_OR_RETURN(
        std::vector<std::string> pems,
        Pin(neighbour.certificates, {Caller::Role::kNeighbour, name}, name, parties, credentials));
    credentials.neighbours[name] = {neighbour.address, std::move(pems)};
  }
  SEPSET_RETURN_IF_ERROR(
      Pin(config.owner.certificates, {Caller::Role::kOwner}, "the owner", parties, credentials)
          .status());
  return credentials;
}

}  // namespace sepset
