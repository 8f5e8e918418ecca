#include <sys/socket.h>
#include <sys/un.h>

#include <fstream>
#include <vector>

#include "common/base/address.h"
#include "common/grpc/health.pb.h"
#include "common/grpc/unix_socket.h"
#include "tests/rpc/fixture.h"

namespace sepset::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

class UnixTest : public RpcTest {
 protected:
  absl::StatusOr<std::unique_ptr<GrpcServer>> Serve(std::vector<Role> roles = {Role::kCoordinator},
                                                    const std::string& name = "pump") {
    return GrpcServer::Start(router_, {.address = Socket(name), .roles = std::move(roles)});
  }

  std::unique_ptr<GrpcTransport> As(const Caller& caller, const std::string& name = "pump") {
    return Value(GrpcTransport::Create(caller, {{"pump", {Socket(name)}}}, std::nullopt));
  }
};

TEST_F(UnixTest, AListenerGrantsOnlyItsRoles) {
  AddOneOfEach();
  auto server = Value(Serve({Role::kNeighbour, Role::kCoordinator}));
  EXPECT_EQ(Reached(*As({Role::kNeighbour, "válve"})), "peer<válve>");
  EXPECT_EQ(Reached(*As({Role::kCoordinator})), "control<>");
  EXPECT_EQ(Reached(*As({Role::kOwner})), "");
  EXPECT_EQ(Reached(*As({Role::kStranger})), "");

  server.reset();
  server = Value(Serve({Role::kOwner}));
  EXPECT_EQ(Reached(*As({Role::kOwner})), "owner<>");
  EXPECT_EQ(Reached(*As({Role::kCoordinator})), "");
}

TEST_F(UnixTest, TheSocketIsPrivateAndGoesAtShutdown) {
  const auto server = Value(Serve());
  EXPECT_EQ(fs::status(folder_ / "pump").permissions(), fs::perms{0600});
  server->Shutdown(absl::Seconds(1));
  EXPECT_TRUE(fs::is_empty(folder_));
}

TEST_F(UnixTest, ReplacesAStaleSocketAndNothingElse) {
  OnVerify(Succeed);
  sockaddr_un address{.sun_family = AF_UNIX};
  (folder_ / "pump").string().copy(address.sun_path, sizeof(address.sun_path) - 1);
  ASSERT_EQ(bind(FileDescriptor(socket(AF_UNIX, SOCK_STREAM, 0)).get(),
                 reinterpret_cast<sockaddr*>(&address), sizeof(address)),
            0);
  const auto server = Value(Serve());
  EXPECT_THAT(Error(Serve()), HasSubstr("in use"));
  EXPECT_OK(Verify(*As({Role::kCoordinator})));

  std::ofstream(folder_ / "notes") << "keep";
  EXPECT_THAT(Error(Serve({}, "notes")), HasSubstr("not a socket"));
  EXPECT_EQ(fs::file_size(folder_ / "notes"), 4);
}

TEST_F(UnixTest, TakesAnyPathThatFits) {
  OnVerify(Succeed);
  const std::string odd = "a b,c%20?#";
  const auto server = Value(Serve({Role::kCoordinator}, odd));
  EXPECT_OK(Verify(*As({Role::kCoordinator}, odd)));
  EXPECT_THAT(Error(Serve({}, std::string(100, 'x'))), HasSubstr("too long"));
  EXPECT_THAT(Error(Serve({}, "missing/pump")), HasSubstr("No such file or directory"));
}

TEST_F(UnixTest, GivesUpOnAFrozenAgent) {
  const auto silent = Value(UnixListener::Bind(folder_ / "pump"));
  const absl::Status status = Verify(*As({Role::kCoordinator}));
  EXPECT_TRUE(absl::IsUnavailable(status));
  EXPECT_EQ(Error(status), "pump cannot be reached at " + Socket() + ": it has stopped responding");
}

TEST_F(UnixTest, ReportsHealthToAnyone) {
  OnVerify(Succeed);
  const auto server = Value(Serve());
  grpc::health::v1::HealthCheckRequest request;
  grpc::health::v1::HealthCheckResponse response;
  request.set_service("sepset.v1.ControlService");
  EXPECT_OK(As({})->CallOne("pump", request, &response, Eventually()));
  EXPECT_EQ(response.status(), grpc::health::v1::HealthCheckResponse::SERVING);
  request.set_service("sepset.v1.OtherService");
  EXPECT_TRUE(absl::IsNotFound(As({})->CallOne("pump", request, &response, Eventually())));
}

TEST(AddressTest, IsAHostAndPortOrAPath) {
  EXPECT_EQ(Value(ParseAddress("unix:///run/pump")).socket_path, "/run/pump");
  EXPECT_EQ(Value(ParseAddress("pump.example.com:7400")).port, 7400);
  EXPECT_EQ(Value(ParseAddress("[::1]:7400")).host, "[::1]");
  for (const char* bad : {"", "unix:", "pump", ":7400", "pump:", "pump:65536", "::1:7400",
                          "http://pump:7400", "unix-abstract:pump"}) {
    EXPECT_THAT(Error(ParseAddress(bad)), HasSubstr("is not an address")) << bad;
  }
}

}  // namespace
}  // namespace sepset::testing
