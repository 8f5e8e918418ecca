#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <fstream>
#include <mutex>
#include <vector>

#include "common/grpc/authenticator.h"
#include "tests/rpc/fixture.h"

namespace sepset::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

template <typename T>
std::shared_ptr<T> FromPem(const std::string& pem, T* (*read)(BIO*, T**, pem_password_cb*, void*),
                           void (*free)(T*)) {
  const std::shared_ptr<BIO> source(BIO_new_mem_buf(pem.data(), pem.size()), BIO_free);
  return {read(source.get(), nullptr, nullptr, nullptr), free};
}

// An identity whose certificate `issuer` has signed, or that signs itself as an authority.
Identity Issue(const std::string& name, const Identity* issuer) {
  Identity identity = Value(GenerateIdentity(name));
  const Identity& signer = issuer ? *issuer : identity;
  const auto certificate = FromPem(identity.certificate_pem, PEM_read_bio_X509, X509_free);
  const auto parent = FromPem(signer.certificate_pem, PEM_read_bio_X509, X509_free);
  const auto key = FromPem(signer.key_pem, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  BASIC_CONSTRAINTS constraints{.ca = issuer ? 0 : 0xff};
  X509_add1_ext_i2d(certificate.get(), NID_basic_constraints, &constraints, 1, X509V3_ADD_REPLACE);
  X509_set_issuer_name(certificate.get(), X509_get_subject_name(parent.get()));
  EXPECT_GT(X509_sign(certificate.get(), key.get(), EVP_sha256()), 0);

  const std::shared_ptr<BIO> sink(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_X509(sink.get(), certificate.get());
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(sink.get(), &data);
  identity.certificate_pem = std::string(data, size) + (issuer ? issuer->certificate_pem : "");
  return identity;
}

std::string Fingerprint(const Identity& identity) {
  return Value(InspectCertificate(identity.certificate_pem)).fingerprint;
}

class TlsTest : public RpcTest {
 protected:
  TlsTest() {
    AddOneOfEach();
    options_.on_finished = [this](const GrpcServer::FinishedCall& call) {
      const MutexLock lock(mutex_);
      if (call.method == "Handshake") refusal_ = MessageOf(call.status);
    };
  }

  void Serve() { server_ = Value(GrpcServer::Start(router_, options_)); }

  // Every client claims to be the owner, which must count for nothing.
  std::unique_ptr<GrpcTransport> As(const Identity& identity, const Identity* pinned = nullptr) {
    return Value(GrpcTransport::Create(
        {Role::kOwner, "claimed"},
        {{"pump", {server_->address(), {(pinned ? *pinned : pump_).certificate_pem}}}}, identity));
  }

  std::string refusal() {
    const MutexLock lock(mutex_);
    return refusal_;
  }

  const Identity pump_ = Issue("pump", nullptr);
  const Identity valve_ = Issue("valve", nullptr);
  const Identity coordinator_ = Value(GenerateIdentity("coordinator"));
  const Identity expired_ = Value(GenerateIdentity("old", -absl::Hours(1)));
  GrpcServer::Options options_{.address = "127.0.0.1:0",
                               .roles = {Role::kNeighbour, Role::kCoordinator},
                               .identity = pump_,
                               .pins = {{valve_.certificate_pem, {Role::kNeighbour, "valve"}},
                                        {coordinator_.certificate_pem, {Role::kCoordinator}}}};
  Mutex mutex_;
  std::string refusal_;
  std::unique_ptr<GrpcServer> server_;
};

TEST_F(TlsTest, ACallerIsWhoeverItsCertificateIsPinnedTo) {
  const Identity owner = Value(GenerateIdentity("owner"));
  options_.pins.push_back(
      {"A note above the certificate\r\n" + owner.certificate_pem, {Role::kOwner}});
  Serve();
  EXPECT_EQ(Reached(*As(valve_)), "peer<valve>");
  EXPECT_EQ(Reached(*As(coordinator_)), "control<>");
  EXPECT_EQ(Reached(*As(owner)), "");

  options_.roles = {Role::kOwner};
  Serve();
  EXPECT_EQ(Reached(*As(owner)), "owner<>");
  EXPECT_EQ(Reached(*As(valve_)), "");
}

TEST_F(TlsTest, AnUnpinnedCallerIsToldSoWhoeverSignedItsCertificate) {
  Serve();
  for (const Identity& caller :
       {Value(GenerateIdentity("valve")), Issue("valve", &valve_), Issue("coordinator", &pump_)}) {
    const absl::Status status = Verify(*As(caller));
    EXPECT_TRUE(absl::IsUnavailable(status));
    EXPECT_THAT(Error(status), AllOf(StartsWith("pump"), HasSubstr("refused our certificate"),
                                     HasSubstr(Fingerprint(caller))));
    EXPECT_THAT(refusal(), HasSubstr(Fingerprint(caller)));
  }
}

TEST_F(TlsTest, AnUnpinnedServerIsRefusedWhoeverSignedItsCertificate) {
  for (const Identity& server : {Value(GenerateIdentity("pump")), Issue("pump", &pump_)}) {
    options_.identity = server;
    Serve();
    const absl::Status status = Verify(*As(coordinator_));
    EXPECT_TRUE(absl::IsUnavailable(status));
    EXPECT_THAT(Error(status), AllOf(StartsWith("pump"), HasSubstr(Fingerprint(server)),
                                     HasSubstr("not the one pinned for it")));
  }
}

TEST_F(TlsTest, ExpiryAtEitherEndIsNamed) {
  Serve();
  EXPECT_THAT(Error(Verify(*As(expired_))), HasSubstr("our own certificate expired on"));
  EXPECT_THAT(Error(Verify(*As(coordinator_, &expired_))),
              AllOf(StartsWith("pump"), HasSubstr("the certificate pinned for it expired on")));
  options_.identity = expired_;
  EXPECT_THAT(Error(GrpcServer::Start(router_, options_)), HasSubstr("own certificate expired"));
}

TEST_F(TlsTest, AnExpiredPinCutsOffItsHolderAlone) {
  options_.pins.push_back({expired_.certificate_pem, {Role::kNeighbour, "tank"}});
  Serve();
  EXPECT_EQ(Reached(*As(valve_)), "peer<valve>");
  // The transport would not even try, so the listener's own rule is asked.
  EXPECT_THAT(Error(Value(Authenticator::Create(options_.roles, options_.pins))
                        .FromCertificate(expired_.certificate_pem)),
              StartsWith("the certificate pinned for tank expired on"));
}

TEST_F(TlsTest, EitherOfTwoPinsWorksAtEitherEndThoughOneHasExpired) {
  const Identity renewed = Value(GenerateIdentity("valve"));
  options_.pins.push_back({expired_.certificate_pem, {Role::kNeighbour, "valve"}});
  options_.pins.push_back({renewed.certificate_pem, {Role::kNeighbour, "valve"}});
  Serve();
  const Endpoints endpoints = {
      {"pump", {server_->address(), {expired_.certificate_pem, pump_.certificate_pem}}}};
  for (const Identity& identity : {valve_, renewed}) {
    EXPECT_EQ(Reached(*Value(GrpcTransport::Create({}, endpoints, identity))), "peer<valve>");
  }
}

TEST_F(TlsTest, AWithdrawnPinStopsWorkingOnAnOpenConnectionAtEitherEnd) {
  Serve();
  const auto valve = As(valve_);
  const auto coordinator = As(coordinator_);
  ASSERT_EQ(Reached(*valve), "peer<valve>");
  ASSERT_OK(server_->Reconfigure({options_.pins.back()}, 10));
  EXPECT_THAT(Reached(*valve), ::testing::Not(HasSubstr("<valve>")));
  ASSERT_EQ(Reached(*coordinator), "control<>");

  ASSERT_OK(coordinator->Reconfigure({{"pump", {server_->address(), {valve_.certificate_pem}}}},
                                     coordinator_));
  EXPECT_THAT(Error(Verify(*coordinator)), HasSubstr("not the one pinned for it"));
}

TEST_F(TlsTest, AFileMayPinSeveralCertificatesButNotTheirAuthority) {
  const auto load = [&](const std::string& text) {
    std::ofstream(folder_ / "pins.crt") << text;
    return LoadCertificates(folder_ / "pins.crt");
  };
  EXPECT_THAT(Value(load(coordinator_.certificate_pem + valve_.certificate_pem)),
              ElementsAre(coordinator_.certificate_pem, valve_.certificate_pem));
  const std::string first = Issue("tank", &pump_).certificate_pem;
  const std::string second = Issue("tank", &pump_).certificate_pem;
  EXPECT_THAT(Value(load(first + second)), ElementsAre(Value(InspectCertificate(first)).pem,
                                                       Value(InspectCertificate(second)).pem));
  EXPECT_THAT(Error(load(valve_.certificate_pem + pump_.certificate_pem.substr(0, 200))),
              AllOf(StartsWith("certificate 2 in"), HasSubstr("is damaged")));
}

TEST_F(TlsTest, TcpIsNeverPlain) {
  Serve();
  EXPECT_THAT(Error(GrpcTransport::Create({}, {{"pump", {server_->address()}}}, valve_)),
              HasSubstr("certificate is needed"));
  EXPECT_THAT(Error(GrpcTransport::Create(
                  {}, {{"pump", {server_->address(), {pump_.certificate_pem}}}}, std::nullopt)),
              HasSubstr("of our own are needed"));
  options_.identity.reset();
  EXPECT_THAT(Error(GrpcServer::Start(router_, options_)), HasSubstr("certificate are needed"));
}

TEST_F(TlsTest, RefusesAPortInUseAndOneCertificateForTwo) {
  Serve();
  options_.address = server_->address();
  EXPECT_THAT(Error(GrpcServer::Start(router_, options_)), HasSubstr("in use"));
  options_.pins.push_back({valve_.certificate_pem, {Role::kCoordinator}});
  EXPECT_THAT(Error(GrpcServer::Start(router_, options_)),
              StartsWith("valve and the coordinator have the same certificate"));
}

}  // namespace
}  // namespace sepset::testing
