#include <fstream>

#include "tests/rpc/fixture.h"

namespace sepset::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;

class IdentityTest : public RpcTest {
 protected:
  Identity Write(const std::string& name, absl::Duration validity = kDefaultValidity) {
    Identity identity = Value(GenerateIdentity(name, validity));
    EXPECT_OK(WriteIdentity(identity, folder_ / (name + ".key"), folder_ / (name + ".crt")));
    return identity;
  }

  absl::StatusOr<Identity> Load(const char* key, const char* certificate) {
    return LoadIdentity(folder_ / key, folder_ / certificate);
  }
};

TEST_F(IdentityTest, ReadsBackWhatItWrote) {
  const Identity written = Write("pömp", absl::Hours(48));
  EXPECT_EQ(fs::status(folder_ / "pömp.key").permissions(), fs::perms{0600});
  const Identity loaded = Value(Load("pömp.key", "pömp.crt"));
  EXPECT_EQ(loaded.key_pem, written.key_pem);
  EXPECT_EQ(loaded.certificate_pem, written.certificate_pem);

  const CertificateInfo info = Value(InspectCertificate(loaded.certificate_pem));
  EXPECT_EQ(info.name, "pömp");
  EXPECT_THAT(info.fingerprint, MatchesRegex("([0-9A-F]{2}:){31}[0-9A-F]{2}"));
  EXPECT_EQ(info.expiry - info.valid_from, absl::Hours(24 + 48));
}

TEST_F(IdentityTest, NeverOverwrites) {
  const Identity first = Write("pump");
  const Identity second = Value(GenerateIdentity("pump"));
  EXPECT_THAT(Error(WriteIdentity(second, folder_ / "pump.key", folder_ / "new.crt")),
              HasSubstr("pump.key exists already"));
  EXPECT_THAT(Error(WriteIdentity(second, folder_ / "new.key", folder_ / "pump.crt")),
              HasSubstr("pump.crt exists already"));
  EXPECT_FALSE(fs::exists(folder_ / "new.key") || fs::exists(folder_ / "new.crt"));
  EXPECT_EQ(Value(Load("pump.key", "pump.crt")).key_pem, first.key_pem);
}

TEST_F(IdentityTest, SaysWhichFileIsWrong) {
  Write("pump");
  Write("old", -absl::Hours(1));
  std::ofstream(folder_ / "empty").flush();
  EXPECT_THAT(Error(Load("none", "pump.crt")), HasSubstr("none: No such file"));
  EXPECT_THAT(Error(Load("pump.crt", "pump.crt")), HasSubstr("pump.crt does not hold a private"));
  EXPECT_THAT(Error(Load("pump.key", "pump.key")), HasSubstr("pump.key holds a private key"));
  EXPECT_THAT(Error(Load("pump.key", "empty")), HasSubstr("empty does not hold a certificate"));
  EXPECT_THAT(Error(Load("old.key", "pump.crt")), HasSubstr("old.key is not the key of"));
  EXPECT_THAT(Error(Load("old.key", "old.crt")), HasSubstr("old.crt expired on"));
  EXPECT_OK(LoadCertificates(folder_ / "old.crt"));
}

}  // namespace
}  // namespace sepset::testing
