#include "common/grpc/dialler.h"

#include <absl/strings/str_join.h>

#include <utility>

namespace sepset {

class Dialler::Handshake {
 public:
  // The agent's certificate. Empty if the handshake ended before that was sent.
  std::string presented() const {
    const MutexLock lock(mutex_);
    return presented_;
  }
  void set_presented(const std::string& pem) {
    const MutexLock lock(mutex_);
    presented_ = pem;
  }

 private:
  mutable Mutex mutex_;
  std::string presented_ ABSL_GUARDED_BY(mutex_);
};

absl::StatusOr<std::shared_ptr<Dialler>> Dialler::Create(const std::string& agent,
                                                         const Endpoint& endpoint,
                                                         const std::optional<Identity>& identity) {
  std::shared_ptr<Dialler> dialler(new Dialler);
  dialler->agent_ = agent;
  dialler->endpoint_ = endpoint;
  SEPSET_ASSIGN_OR_RETURN(dialler->address_, ParseAddress(endpoint.address));
  if (dialler->is_unix()) return dialler;

  if (endpoint.certificate_pems.empty()) {
    return InvalidArgument("{} is a TCP address, so the agent's certificate is needed",
                           endpoint.address);
  }
  if (!identity) {
    return InvalidArgument("{} is a TCP address, so a key and certificate of our own are needed",
                           endpoint.address);
  }
  dialler->identity_ = *identity;
  SEPSET_ASSIGN_OR_RETURN(dialler->own_, InspectCertificate(identity->certificate_pem));
  for (const std::string& pem : endpoint.certificate_pems) {
    SEPSET_ASSIGN_OR_RETURN(dialler->pinned_.emplace_back(), InspectCertificate(pem));
  }
  return dialler;
}

bool Dialler::Matches(const Endpoint& endpoint, const std::optional<Identity>& identity) const {
  return endpoint == endpoint_ && (is_unix() || identity == identity_);
}

absl::Status Dialler::CheckCertificates() const {
  if (is_unix()) return absl::OkStatus();
  absl::Status pins;
  for (const CertificateInfo& certificate : pinned_) {
    pins = CheckValidNow(certificate, "the certificate pinned for it");
    if (pins.ok()) break;
  }
  absl::Status status = CheckValidNow(own_, "our own certificate");
  status.Update(pins);
  return status.ok() ? status : Unreachable(MessageOf(status));
}

absl::Status Dialler::CheckPinned(const std::vector<CertificateInfo>& pinned,
                                  const std::string& pem) {
  std::vector<std::string> fingerprints;
  for (const CertificateInfo& certificate : pinned) {
    if (certificate.pem == pem) return CheckValidNow(certificate, "the certificate it presented");
    fingerprints.push_back(certificate.fingerprint);
  }
  SEPSET_ASSIGN_OR_RETURN(const CertificateInfo presented, InspectCertificate(pem));
  return PermissionDenied(
      "it presented the certificate with fingerprint {}, not the one pinned for it, {}; check the "
      "address, or get its current certificate from its vendor",
      presented.fingerprint, absl::StrJoin(fingerprints, " or "));
}

absl::StatusOr<Dialler::Connection> Dialler::Connect() {
  const MutexLock lock(mutex_);
  // The certificate that this connection used may have expired while another pinned one is valid.
  if (pinned_.size() > 1 && current_.channel) {
    const std::string presented = current_.handshake->presented();
    if (!presented.empty() && !CheckPinned(pinned_, presented).ok()) current_ = {};
  }
  if (!current_.channel) {
    SEPSET_ASSIGN_OR_RETURN(current_, Dial());
  }
  return current_;
}

absl::StatusOr<Dialler::Connection> Dialler::Dial() const {
  Connection connection;
  if (is_unix()) {
    SEPSET_ASSIGN_OR_RETURN(connection.channel, wire::UnixChannel(address_));
    return connection;
  }
  connection.handshake = std::make_shared<Handshake>();
  connection.channel = wire::TlsChannel(
      address_, identity_,
      [handshake = connection.handshake, pinned = pinned_](const std::string& presented) {
        handshake->set_presented(presented);
        return CheckPinned(pinned, presented).ok();
      });
  return connection;
}

void Dialler::Drop(const Connection& connection) {
  const MutexLock lock(mutex_);
  if (current_.channel == connection.channel) current_ = {};
}

absl::Status Dialler::CheckHandshake(const Connection& connection, std::string_view error) const {
  if (!connection.handshake || !error.starts_with("failed to connect")) return absl::OkStatus();
  const std::string presented = connection.handshake->presented();
  if (presented.empty()) return absl::OkStatus();
  if (const absl::Status pinned = CheckPinned(pinned_, presented); !pinned.ok()) {
    return Unreachable(MessageOf(pinned));
  }
  // A server that hangs up straight after the handshake does not say why, but a refused
  // certificate is the only cause.
  return Unreachable(fmt::format(
      "it refused our certificate, whose fingerprint is {}; send that certificate to its vendor, "
      "to be named in the agent's config",
      own_.fingerprint));
}

absl::Status Dialler::Unreachable(std::string_view reason) const {
  return Unavailable("{} cannot be reached at {}: {}", agent_, endpoint_.address, reason);
}

}  // namespace sepset
