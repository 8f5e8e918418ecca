// Keys and self-signed certificates. Parties pin each other's certificates, so there is no
// authority.
#pragma once

#include <absl/time/time.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace sepset {

struct Identity {
  std::string key_pem;
  std::string certificate_pem;

  bool operator==(const Identity&) const = default;
};

struct CertificateInfo {
  std::string name;         // The subject's common name. For people only; nothing trusts it.
  std::string pem;          // Encoded afresh, so that equal certificates have equal text.
  std::string fingerprint;  // SHA-256, as `openssl x509 -fingerprint -sha256` prints it.
  absl::Time valid_from;
  absl::Time expiry;
};

inline constexpr absl::Duration kDefaultValidity = absl::Hours(24 * 3650);

// A P-256 key and a certificate for it, good for both ends of a connection and for signing no
// other.
absl::StatusOr<Identity> GenerateIdentity(std::string_view name,
                                          absl::Duration validity = kDefaultValidity);

// Writes both files or neither, and never overwrites. Only its owner can ever read the key.
absl::Status WriteIdentity(const Identity& identity, const std::filesystem::path& key_file,
                           const std::filesystem::path& certificate_file);

// Fails, naming the file, unless the two belong together and the certificate is valid now.
absl::StatusOr<Identity> LoadIdentity(const std::filesystem::path& key_file,
                                      const std::filesystem::path& certificate_file);

// The certificates that another party may present, as PEM. A file may hold several, but the
// authorities that follow a certificate as its chain are left out. One that has expired loads,
// since it should cut off that party alone; CheckValidNow tells.
absl::StatusOr<std::vector<std::string>> LoadCertificates(const std::filesystem::path& file);

absl::StatusOr<CertificateInfo> InspectCertificate(std::string_view certificate_pem);

// Fails if the certificate has expired or is not valid yet. `subject` begins the message: a file's
// name, or words such as "the certificate of pump".
absl::Status CheckValidNow(const CertificateInfo& certificate, std::string_view subject);

}  // namespace sepset
