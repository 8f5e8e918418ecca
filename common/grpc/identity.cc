#include "common/grpc/identity.h"

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <memory>

#include "common/base/file.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

template <auto kFree>
struct Deleter {
  template <typename T>
  void operator()(T* object) const {
    kFree(object);
  }
};
using Bio = std::unique_ptr<BIO, Deleter<BIO_free>>;
using Certificate = std::unique_ptr<X509, Deleter<X509_free>>;
using Key = std::unique_ptr<EVP_PKEY, Deleter<EVP_PKEY_free>>;

constexpr size_t kMaxFileBytes = 1 << 16;
// A new certificate is already valid by the clock of a host that runs this much behind.
constexpr absl::Duration kClockSkew = absl::Hours(24);

// Keeps OpenSSL from asking at the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

Bio Source(std::string_view text) { return Bio(BIO_new_mem_buf(text.data(), text.size())); }

Certificate ParseCertificate(std::string_view pem) {
  Certificate certificate(PEM_read_bio_X509(Source(pem).get(), nullptr, NoPassphrase, nullptr));
  ERR_clear_error();  // Otherwise this thread's next TLS operation would take the error for its
                      // own.
  return certificate;
}

// What `write` puts in a BIO.
template <typename Write>
std::string Capture(Write write) {
  const Bio sink(BIO_new(BIO_s_mem()));
  write(sink.get());
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(sink.get(), &data);
  return {data, size};
}

std::string PemOf(const X509* certificate) {
  return Capture([&](BIO* sink) { PEM_write_bio_X509(sink, certificate); });
}

absl::Time TimeOf(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return absl::FromTM(parts, absl::UTCTimeZone());
}

std::string CommonName(const X509* certificate) {
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return "";
  return Capture([&](BIO* sink) {
    ASN1_STRING_print_ex(sink, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)),
                         ASN1_STRFLGS_UTF8_CONVERT | ASN1_STRFLGS_ESC_CTRL);
  });
}

std::string Fingerprint(const X509* certificate) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  X509_digest(certificate, EVP_sha256(), digest.data(), nullptr);
  std::array<char, 3 * SHA256_DIGEST_LENGTH> text{};
  OPENSSL_buf2hexstr_ex(text.data(), text.size(), nullptr, digest.data(), digest.size(), ':');
  return text.data();
}

bool AddExtension(X509* certificate, int nid, const std::string& value) {
  const std::unique_ptr<X509_EXTENSION, Deleter<X509_EXTENSION_free>> extension(
      X509V3_EXT_conf_nid(nullptr, nullptr, nid, value.c_str()));
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

// Sepset ignores these names. Other clients insist on one, and can be told to expect either.
std::string AlternativeNames(std::string_view name) {
  const bool plain = std::ranges::all_of(
      name, [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; });
  return plain ? fmt::format("DNS:sepset,DNS:{}", name) : "DNS:sepset";
}

bool SetRandomSerial(X509* certificate) {
  const std::unique_ptr<BIGNUM, Deleter<BN_free>> serial(BN_new());
  return BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr;
}

absl::StatusOr<std::string> ReadSmallFile(const fs::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text(kMaxFileBytes, '\0');
  const ssize_t size = file.valid() ? read(file.get(), text.data(), text.size()) : -1;
  if (size < 0) return NotFound("cannot read {}: {}", path.string(), SystemError());
  text.resize(size);
  return text;
}

absl::Status WriteNewFile(const fs::path& path, const std::string& text, mode_t mode) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file.valid() && errno == EEXIST) {
    return absl::AlreadyExistsError(
        fmt::format("{} exists already; to make a new one, move it away first", path.string()));
  }
  if (file.valid() && WriteAt(file, 0, text) && fsync(file.get()) == 0) return absl::OkStatus();
  absl::Status failure = FileError("write", path);
  if (file.valid()) unlink(path.c_str());
  return failure;
}

// Never empty.
absl::StatusOr<std::vector<Certificate>> ReadCertificates(const fs::path& file) {
  SEPSET_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(file));
  const Bio source = Source(text);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(source.get(), nullptr, NoPassphrase, nullptr)) {
    certificates.emplace_back(next);
  }
  const bool reached_the_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (!certificates.empty()) {
    if (reached_the_end) return certificates;
    return InvalidArgument("certificate {} in {} is damaged", certificates.size() + 1,
                           file.string());
  }
  if (text.find("PRIVATE KEY") != std::string::npos) {
    return InvalidArgument("{} holds a private key; name the certificate that was made with it",
                           file.string());
  }
  return InvalidArgument("{} does not hold a certificate in PEM form", file.string());
}

std::string Format(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d %H:%M UTC", time, absl::UTCTimeZone());
}

}  // namespace

absl::StatusOr<Identity> GenerateIdentity(std::string_view name, absl::Duration validity) {
  const Certificate certificate(X509_new());
  X509* const x509 = certificate.get();
  X509_NAME* const subject = X509_get_subject_name(x509);
  if (name.empty() ||
      X509_NAME_add_entry_by_NID(subject, NID_commonName, MBSTRING_UTF8,
                                 reinterpret_cast<const unsigned char*>(name.data()), name.size(),
                                 -1, 0) != 1) {
    return InvalidArgument("the name in a certificate must have 1 to 64 characters, in UTF-8");
  }
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const absl::Time now = absl::Now();
  const bool made =
      key && X509_set_version(x509, X509_VERSION_3) == 1 && SetRandomSerial(x509) &&
      X509_set_issuer_name(x509, subject) == 1 && X509_set_pubkey(x509, key.get()) == 1 &&
      ASN1_TIME_set(X509_getm_notBefore(x509), absl::ToTimeT(now - kClockSkew)) != nullptr &&
      ASN1_TIME_set(X509_getm_notAfter(x509), absl::ToTimeT(now + validity)) != nullptr &&
      AddExtension(x509, NID_basic_constraints, "critical,CA:FALSE") &&
      AddExtension(x509, NID_ext_key_usage, "serverAuth,clientAuth") &&
      AddExtension(x509, NID_subject_alt_name, AlternativeNames(name)) &&
      X509_sign(x509, key.get(), EVP_sha256()) > 0;
  if (!made) return Internal("OpenSSL could not make a certificate for {}", name);
  const auto write_key = [&](BIO* sink) {
    PEM_write_bio_PrivateKey(sink, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  };
  return Identity{Capture(write_key), PemOf(x509)};
}

absl::Status WriteIdentity(const Identity& identity, const fs::path& key_file,
                           const fs::path& certificate_file) {
  SEPSET_RETURN_IF_ERROR(WriteNewFile(key_file, identity.key_pem, 0600));
  absl::Status status = WriteNewFile(certificate_file, identity.certificate_pem, 0644);
  if (!status.ok()) unlink(key_file.c_str());
  return status;
}

absl::StatusOr<Identity> LoadIdentity(const fs::path& key_file, const fs::path& certificate_file) {
  Identity identity;
  SEPSET_ASSIGN_OR_RETURN(identity.key_pem, ReadSmallFile(key_file));
  const Key key(
      PEM_read_bio_PrivateKey(Source(identity.key_pem).get(), nullptr, NoPassphrase, nullptr));
  if (!key) {
    return InvalidArgument("{} does not hold a private key in PEM form, without a passphrase",
                           key_file.string());
  }
  SEPSET_ASSIGN_OR_RETURN(const auto certificates, LoadCertificates(certificate_file));
  identity.certificate_pem = certificates.front();
  if (X509_check_private_key(ParseCertificate(identity.certificate_pem).get(), key.get()) != 1) {
    return InvalidArgument("{} is not the key of {}; use the two files that were made together",
                           key_file.string(), certificate_file.string());
  }
  SEPSET_ASSIGN_OR_RETURN(const CertificateInfo info, InspectCertificate(identity.certificate_pem));
  SEPSET_RETURN_IF_ERROR(CheckValidNow(info, certificate_file.string()));
  return identity;
}

absl::StatusOr<std::vector<std::string>> LoadCertificates(const fs::path& file) {
  SEPSET_ASSIGN_OR_RETURN(const std::vector<Certificate> certificates, ReadCertificates(file));
  // Pinning a chain's authorities would let them pose as the party. Without a chain, a certificate
  // that may sign others is only what `openssl req -x509` makes by default.
  const bool has_chain = std::ranges::any_of(certificates, [](const Certificate& certificate) {
    return X509_self_signed(certificate.get(), /*verify_signature=*/1) != 1;
  });
  std::vector<std::string> pems;
  for (const Certificate& certificate : certificates) {
    if (!pems.empty() && has_chain && X509_check_ca(certificate.get()) != 0) continue;
    pems.push_back(PemOf(certificate.get()));
  }
  ERR_clear_error();
  return pems;
}

absl::StatusOr<CertificateInfo> InspectCertificate(std::string_view certificate_pem) {
  const Certificate certificate = ParseCertificate(certificate_pem);
  if (!certificate) return InvalidArgument("that is not a certificate in PEM form");
  return CertificateInfo{.name = CommonName(certificate.get()),
                         .pem = PemOf(certificate.get()),
                         .fingerprint = Fingerprint(certificate.get()),
                         .valid_from = TimeOf(X509_get0_notBefore(certificate.get())),
                         .expiry = TimeOf(X509_get0_notAfter(certificate.get()))};
}

absl::Status CheckValidNow(const CertificateInfo& certificate, std::string_view subject) {
  const absl::Time now = absl::Now();
  if (now > certificate.expiry) {
    return FailedPrecondition(
        "{} expired on {}; its holder must make a new key and certificate, and send the "
        "certificate to each party that pins it",
        subject, Format(certificate.expiry));
  }
  if (now < certificate.valid_from) {
    return FailedPrecondition("{} is not valid until {}; check this machine's clock", subject,
                              Format(certificate.valid_from));
  }
  return absl::OkStatus();
}

}  // namespace sepset
