// An agent called pump, on a real socket, with handlers that each test chooses.
#pragma once

#include <absl/time/clock.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>

#include "common/base/clock.h"
#include "common/grpc/grpc_server.h"
#include "common/grpc/grpc_transport.h"
#include "sepset/v1/control.pb.h"
#include "sepset/v1/owner.pb.h"
#include "sepset/v1/peer.pb.h"
#include "tests/support/status.h"

namespace sepset::testing {

using Role = Caller::Role;

// A deadline that only a failing test reaches.
inline absl::Time Eventually() { return SteadyNow() + absl::Minutes(2); }

class RpcTest : public ::testing::Test {
 protected:
  RpcTest() {
    std::string pattern = std::filesystem::temp_directory_path() / "sepset-rpc-XXXXXX";
    folder_ = mkdtemp(pattern.data());
  }
  ~RpcTest() override { std::filesystem::remove_all(folder_); }

  std::string Socket(const std::string& name = "pump") const {
    return "unix:" + (folder_ / name).string();
  }

  // One method for each role. Each answers with an error that holds the caller's name.
  void AddOneOfEach() {
    const auto name = [](const CallContext& context, const Message&, Message*) {
      return Aborted("<{}>", context.caller.name);
    };
    router_.AddUnary<v1::ShareMarksRequest, v1::ShareMarksResponse>(name);
    router_.AddUnary<v1::VerifyRequest, v1::VerifyResponse>(name);
    router_.AddUnary<v1::RetractRequest, v1::RetractResponse>(name);
  }

  // Which of those methods the transport gets through to, and under what name.
  static std::string Reached(Transport& transport) {
    std::string reached;
    const auto attempt = [&](const char* service, const Message& request, Message&& response) {
      const absl::Status status = transport.CallOne("pump", request, &response, Eventually());
      if (!absl::IsPermissionDenied(status)) reached += service + MessageOf(status);
    };
    attempt("peer", v1::ShareMarksRequest(), v1::ShareMarksResponse());
    attempt("control", v1::VerifyRequest(), v1::VerifyResponse());
    attempt("owner", v1::RetractRequest(), v1::RetractResponse());
    return reached;
  }

  template <typename Handler>
  void OnVerify(Handler handler) {
    router_.AddUnary<v1::VerifyRequest, v1::VerifyResponse>(
        [handler](const CallContext& context, const v1::VerifyRequest& request, Message*) {
          return handler(context, request.compilation());
        });
  }

  static absl::Status Verify(Transport& transport, uint64_t number = 0,
                             absl::Time deadline = Eventually()) {
    v1::VerifyRequest request;
    request.set_compilation(number);
    v1::VerifyResponse response;
    return transport.CallOne("pump", request, &response, deadline);
  }

  std::filesystem::path folder_;
  Router router_;
};

inline absl::Status Succeed(const CallContext& /*context*/, uint64_t /*number*/) { return {}; }

}  // namespace sepset::testing
