#include "common/rpc/dialler.h"

#include <utility>

namespace sepset {

struct Dialler::Handshake {
  std::mutex mutex;
  std::string presented;  // The agent's certificate. Empty if it never got that far.
};

absl::StatusOr<std::unique_ptr<Dialler>> Dialler::Create(const std::string& agent,
                                                         const Endpoint& endpoint,
                                                         const std::optional<Identity>& identity) {
  std::unique_ptr<Dialler> dialler(new Dialler);
  dialler->agent_ = agent;
  dialler->address_text_ = endpoint.address;
  SEPSET_ASSIGN_OR_RETURN(dialler->address_, ParseAddress(endpoint.address));
  if (dialler->is_unix()) return dialler;

  if (endpoint.certificate_pem.empty()) {
    return InvalidArgument("{} is a TCP address, so the agent's certificate is needed",
                           endpoint.address);
  }
  if (!identity) {
    return InvalidArgument("{} is a TCP address, so a key and certificate of our own are needed",
                           endpoint.address);
  }
  dialler->identity_ = &*identity;
  SEPSET_ASSIGN_OR_RETURN(dialler->own_, InspectCertificate(identity->certificate_pem));
  SEPSET_ASSIGN_OR_RETURN(dialler->pinned_, InspectCertificate(endpoint.certificate_pem));
  return dialler;
}

absl::Status Dialler::CheckCertificates() const {
  if (is_unix()) return absl::OkStatus();
  absl::Status status = CheckValidNow(own_, "our own certificate");
  status.Update(CheckValidNow(pinned_, "the certificate pinned for it"));
  return status.ok() ? status : Unreachable(MessageOf(status));
}

absl::StatusOr<Dialler::Connection> Dialler::Connect() {
  const std::lock_guard lock(mutex_);
  if (current_.channel) return current_;
  if (is_unix()) {
    SEPSET_ASSIGN_OR_RETURN(current_.channel, wire::UnixChannel(address_));
    return current_;
  }
  current_.handshake = std::make_shared<Handshake>();
  current_.channel = wire::TlsChannel(
      address_, *identity_,
      [handshake = current_.handshake, pinned = pinned_.pem](const std::string& presented) {
        const std::lock_guard lock(handshake->mutex);
        handshake->presented = presented;
        return presented == pinned;
      });
  return current_;
}

void Dialler::Drop(const Connection& connection) {
  const std::lock_guard lock(mutex_);
  if (current_.channel == connection.channel) current_ = {};
}

absl::Status Dialler::CheckHandshake(const Connection& connection, std::string_view error) const {
  if (!connection.handshake || !error.starts_with("failed to connect")) return absl::OkStatus();
  const std::lock_guard lock(connection.handshake->mutex);
  const absl::StatusOr<CertificateInfo> presented =
      InspectCertificate(connection.handshake->presented);
  if (!presented.ok()) return absl::OkStatus();
  if (presented->pem != pinned_.pem) {
    return Unreachable(fmt::format(
        "it presented the certificate with fingerprint {}, not the one pinned for it, {}; check "
        "the address, or get its current certificate from its vendor",
        presented->fingerprint, pinned_.fingerprint));
  }
  // A server gives no reason for hanging up straight after the handshake, but has only this one.
  return Unreachable(fmt::format(
      "it refused our certificate, whose fingerprint is {}; send that certificate to its vendor, "
      "to be named in the agent's config",
      own_.fingerprint));
}

absl::Status Dialler::Unreachable(std::string_view reason) const {
  return Unavailable("{} cannot be reached at {}: {}", agent_, address_text_, reason);
}

}  // namespace sepset
