// Calls over gRPC. Each test runs on a Unix socket and over TLS.
#include <absl/synchronization/barrier.h>
#include <absl/synchronization/notification.h>
#include <google/protobuf/descriptor.pb.h>

#include <future>
#include <vector>

#include "common/base/clock.h"
#include "common/grpc/health.pb.h"
#include "common/grpc/reflection.pb.h"
#include "echo.pb.h"
#include "tests/rpc/fixture.h"

namespace sepset::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class CallsTest : public RpcTest, public ::testing::WithParamInterface<bool> {
 protected:
  // Starts pump, on the address that it had before, if any.
  void Serve(Role role = Role::kCoordinator) {
    if (options_.address.empty()) options_.address = GetParam() ? "127.0.0.1:0" : Socket();
    options_.roles = {role};
    options_.identity = pump_;
    options_.pins = {{client_.certificate_pem, {role}}};
    server_ = Value(GrpcServer::Start(router_, options_));
    options_.address = server_->address();
    if (transport_) return;
    transport_ = Value(GrpcTransport::Create(
        {role}, {{"pump", {options_.address, {pump_.certificate_pem}}}}, client_));
  }

  // A watch that answers once, then waits to be cancelled.
  void ServeWatch() {
    router_.AddStream<v1::WatchRequest>([this](const CallContext&, ServerStream& stream) {
      v1::WatchRequest request;
      v1::WatchResponse response;
      EXPECT_TRUE(stream.Read(&request));
      response.set_error(request.query().variables(0));
      EXPECT_FALSE(stream.Read(&request));
      stream.Write(response);
      while (!stream.cancelled()) absl::SleepFor(absl::Milliseconds(1));
      released_.Notify();
      return absl::OkStatus();
    });
    Serve(Role::kOwner);
  }

  std::unique_ptr<ClientStream> OpenWatch() {
    v1::WatchRequest request;
    request.mutable_query()->add_variables("flow");
    auto stream = Value(transport_->OpenStream("pump", request, absl::InfiniteFuture()));
    v1::WatchResponse response;
    EXPECT_TRUE(stream->Read(&response));
    EXPECT_EQ(response.error(), "flow");
    return stream;
  }

  // Starts a call whose handler runs until `released_`.
  std::future<absl::Status> ServeAndBlock() {
    OnVerify([this](const CallContext&, uint64_t block) {
      if (block) {
        entered_.Notify();
        released_.WaitForNotification();
      }
      return absl::OkStatus();
    });
    Serve();
    auto call = std::async(std::launch::async, [this] { return Verify(*transport_, 1); });
    entered_.WaitForNotification();
    return call;
  }

  const Identity pump_ = Value(GenerateIdentity("pump"));
  const Identity client_ = Value(GenerateIdentity("client"));
  absl::Notification entered_;
  absl::Notification released_;
  GrpcServer::Options options_;
  std::unique_ptr<GrpcTransport> transport_;
  std::unique_ptr<GrpcServer> server_;
};

INSTANTIATE_TEST_SUITE_P(Sockets, CallsTest, ::testing::Bool(),
                         [](const auto& info) { return info.param ? "Tls" : "Unix"; });

TEST_P(CallsTest, HandlersErrorsArriveUnchanged) {
  const std::string message = "valve: débit, 100%\n" + std::string(50'000, 'x');
  OnVerify([&](const CallContext&, uint64_t code) {
    return absl::Status(static_cast<absl::StatusCode>(code), message);
  });
  Serve();
  for (int code = 1; code <= 16; ++code) {
    EXPECT_EQ(Verify(*transport_, code),
              absl::Status(static_cast<absl::StatusCode>(code), message));
  }
}

TEST_P(CallsTest, AnExceptionsTextStaysWithTheAgent) {
  OnVerify([](const CallContext&, uint64_t) -> absl::Status { throw std::out_of_range("secret"); });
  Serve();
  EXPECT_EQ(Verify(*transport_), absl::InternalError("an agent failed unexpectedly"));
}

TEST_P(CallsTest, CallsOverlapAndEachHasItsOwnStatus) {
  constexpr int kCalls = 20;
  absl::Barrier all_under_way(kCalls);
  router_.AddUnary<v1::TriangulateRequest, v1::TriangulateResponse>(
      [&](const CallContext&, const auto& request, auto* response) {
        all_under_way.Block();
        response->set_rounds(request.compilation());
        return absl::OkStatus();
      });
  Serve();
  std::vector<v1::TriangulateRequest> requests(kCalls);
  std::vector<v1::TriangulateResponse> responses(kCalls);
  std::vector<Call> calls;
  for (int i = 0; i < kCalls; ++i) {
    requests[i].set_compilation(i);
    calls.push_back({"pump", &requests[i], &responses[i]});
  }
  v1::BuildRequest unserved;
  v1::BuildResponse unused;
  calls.push_back({"pump", &unserved, &unused});
  calls.push_back({"valve", &unserved, &unused});
  transport_->CallAll(calls, Eventually());
  for (int i = 0; i < kCalls; ++i) {
    EXPECT_OK(calls[i].status);
    EXPECT_EQ(responses[i].rounds(), i);
  }
  EXPECT_THAT(Error(calls[kCalls].status), StartsWith("pump has no such method"));
  EXPECT_THAT(Error(calls[kCalls + 1].status), StartsWith("valve cannot be reached"));
}

TEST_P(CallsTest, CarriesABeliefOverSixteenMillionEntries) {
  constexpr int kEntries = 1 << 24;
  router_.AddUnary<v1::DistributeBeliefRequest, v1::DistributeBeliefResponse>(
      [](const CallContext&, const auto& request, auto*) {
        const auto& values = request.report().belief().values();
        return Aborted("{} {}", values.size(), values[kEntries - 1]);
      });
  Serve(Role::kNeighbour);
  v1::DistributeBeliefRequest request;
  request.mutable_report()->mutable_belief()->mutable_values()->Resize(kEntries, 0.25);
  v1::DistributeBeliefResponse response;
  EXPECT_EQ(Error(transport_->CallOne("pump", request, &response, Eventually())), "16777216 0.25");
}

TEST_P(CallsTest, RefusesTextThatIsNotUtf8) {
  AddOneOfEach();
  Serve(Role::kOwner);
  v1::RetractRequest request;
  request.add_variables("d\xe9");
  v1::RetractResponse response;
  EXPECT_THAT(Error(transport_->CallOne("pump", request, &response, Eventually())),
              HasSubstr("not UTF-8"));
}

TEST_P(CallsTest, DeadlinesShrinkThroughAHundredNestedCalls) {
  std::vector<absl::Time> deadlines(101);
  OnVerify([&](const CallContext& context, uint64_t depth) {
    deadlines[depth] = context.deadline;
    return depth == 100 ? absl::OkStatus() : Verify(*transport_, depth + 1, context.deadline);
  });
  Serve();
  // gRPC alone would round this up by most of a second at each level.
  const absl::Time deadline = SteadyNow() + absl::Seconds(200.1);
  ASSERT_OK(Verify(*transport_, 0, deadline));
  EXPECT_LT(deadlines[100], deadline);
  EXPECT_GT(deadlines[100], deadline - absl::Seconds(6));
}

TEST_P(CallsTest, ACallWithoutADeadlineGetsTheDefault) {
  absl::Time seen;
  OnVerify([&](const CallContext& context, uint64_t) {
    seen = context.deadline;
    return absl::OkStatus();
  });
  Serve();
  const absl::Time before = SteadyNow();
  ASSERT_OK(Verify(*transport_, 0, absl::InfiniteFuture()));
  EXPECT_GE(seen, before + options_.default_timeout);
  EXPECT_LE(seen, SteadyNow() + options_.default_timeout);
}

TEST_P(CallsTest, AMissedDeadlineNamesTheAgent) {
  OnVerify([&](const CallContext&, uint64_t) {
    released_.WaitForNotification();
    return absl::OkStatus();
  });
  Serve();
  EXPECT_EQ(Verify(*transport_, 0, SteadyNow() + absl::Milliseconds(50)),
            absl::DeadlineExceededError("pump did not answer in time"));
  released_.Notify();
}

TEST_P(CallsTest, RefusesCallsBeyondTheLimit) {
  options_.max_concurrent_calls = 1;
  auto call = ServeAndBlock();
  const absl::Status refused = Verify(*transport_);
  released_.Notify();
  EXPECT_TRUE(absl::IsResourceExhausted(refused));
  EXPECT_THAT(Error(refused), AllOf(StartsWith("pump"), HasSubstr("limit of 1 calls")));
  EXPECT_OK(call.get());
  EXPECT_OK(Verify(*transport_));
}

TEST_P(CallsTest, ALargeRequestBeyondTheLimitIsRefusedAndTheConnectionGoesOn) {
  options_.max_concurrent_calls = 1;
  router_.AddUnary<v1::DistributeBeliefRequest, v1::DistributeBeliefResponse>(
      [](const CallContext&, const Message&, Message*) { return absl::OkStatus(); });
  auto call = ServeAndBlock();
  v1::DistributeBeliefRequest request;
  request.mutable_report()->mutable_belief()->mutable_values()->Resize(1 << 22, 0.25);
  v1::DistributeBeliefResponse response;
  EXPECT_THAT(Error(transport_->CallOne("pump", request, &response, Eventually())),
              HasSubstr("limit of 1 calls"));
  released_.Notify();
  EXPECT_OK(call.get());
  EXPECT_OK(Verify(*transport_));
}

TEST_P(CallsTest, TheLimitCanBeRaisedAndDoesNotApplyToHealthChecks) {
  options_.max_concurrent_calls = 1;
  auto call = ServeAndBlock();
  grpc::health::v1::HealthCheckResponse health;
  EXPECT_OK(
      transport_->CallOne("pump", grpc::health::v1::HealthCheckRequest(), &health, Eventually()));
  EXPECT_OK(server_->Reconfigure(options_.pins, 2));
  EXPECT_OK(Verify(*transport_));
  released_.Notify();
  EXPECT_OK(call.get());
}

TEST_P(CallsTest, ACallOutlastsAMoveOfItsAgentAndRunsOnce) {
  auto call = ServeAndBlock();  // A second run would notify `entered_` again, which aborts.
  const std::unique_ptr<GrpcServer> former = std::move(server_);
  former->StopListening();
  options_.address = GetParam() ? "127.0.0.1:0" : Socket("moved");
  Serve();
  EXPECT_OK(
      transport_->Reconfigure({{"pump", {options_.address, {pump_.certificate_pem}}}}, client_));
  while (server_->idle()) absl::SleepFor(absl::Milliseconds(1));
  released_.Notify();
  EXPECT_OK(call.get());
}

TEST_P(CallsTest, AStreamOutlastsItsListenerWhoseAddressIsFreeAtOnce) {
  ServeWatch();
  const auto stream = OpenWatch();
  const std::unique_ptr<GrpcServer> former = std::move(server_);
  former->StopListening();
  Serve(Role::kOwner);
  EXPECT_EQ(server_->address(), former->address());
  EXPECT_FALSE(released_.HasBeenNotified());
}

TEST_P(CallsTest, NamesADeadAgentAndFindsItAgain) {
  OnVerify(Succeed);
  Serve();
  ASSERT_OK(Verify(*transport_));
  server_.reset();
  Serve();
  EXPECT_OK(Verify(*transport_));  // Though the transport still held the old connection.

  server_.reset();
  const absl::Status dead = Verify(*transport_);
  EXPECT_TRUE(absl::IsUnavailable(dead));
  EXPECT_THAT(Error(dead), StartsWith("pump cannot be reached at " + options_.address));

  auto early = std::async(std::launch::async, [this] { return Verify(*transport_); });
  early.wait_for(std::chrono::milliseconds(20));  // Lets its first attempts fail.
  Serve();
  EXPECT_OK(early.get());
}

TEST_P(CallsTest, ShuttingDownTheTransportCancelsItsCalls) {
  auto call = ServeAndBlock();
  transport_->Shutdown();
  EXPECT_TRUE(absl::IsCancelled(call.get()));
  EXPECT_TRUE(absl::IsCancelled(Verify(*transport_)));
  transport_->Resume();
  EXPECT_OK(Verify(*transport_));
  released_.Notify();
}

TEST_P(CallsTest, AServerThatIsShuttingDownFinishesOldCallsAndTakesNoNewOnes) {
  auto call = ServeAndBlock();
  auto stopped = std::async(std::launch::async, [this] { server_->Shutdown(absl::Hours(1)); });
  absl::Status status;
  while (status.ok()) status = Verify(*transport_);
  released_.Notify();
  EXPECT_TRUE(absl::IsUnavailable(status));
  EXPECT_OK(call.get());
  stopped.get();
}

TEST_P(CallsTest, OnFinishedSeesEachCall) {
  std::vector<std::string> seen;
  options_.on_finished = [&](const GrpcServer::FinishedCall& call) {
    EXPECT_EQ(call.caller.role, Role::kCoordinator);
    seen.push_back(fmt::format("{} {}", call.method, absl::StatusCodeToString(call.status.code())));
  };
  AddOneOfEach();
  Serve();
  Reached(*transport_);
  EXPECT_THAT(seen, ElementsAre("ShareMarks PERMISSION_DENIED", "Verify ABORTED",
                                "Retract PERMISSION_DENIED"));
}

TEST_P(CallsTest, StreamsBothWays) {
  router_.AddStream<EchoRequest>([](const CallContext&, ServerStream& stream) {
    EchoResponse response;
    for (EchoRequest request; stream.Read(&request); stream.Write(response)) {
      response.mutable_text()->append(request.text());
    }
    return Unavailable("no more");
  });
  Serve(Role::kOwner);
  EchoRequest request;
  request.set_text("a");
  const auto stream = Value(transport_->OpenStream("pump", request, Eventually()));
  EchoResponse response;
  ASSERT_TRUE(stream->Read(&response));
  request.set_text("b");
  ASSERT_TRUE(stream->Write(request));
  ASSERT_TRUE(stream->Read(&response));
  EXPECT_EQ(response.text(), "ab");
  stream->CloseWrites();
  EXPECT_FALSE(stream->Read(&response));
  EXPECT_EQ(stream->Finish(), absl::UnavailableError("no more"));
}

TEST_P(CallsTest, OneThreadReadsAStreamWhileAnotherWrites) {
  constexpr int kMessages = 200;
  const std::string text(100'000, 'x');  // Large enough that writes have to wait for the reader.
  router_.AddStream<EchoRequest>([&](const CallContext&, ServerStream& stream) {
    [[maybe_unused]] const auto writer = std::async(std::launch::async, [&] {
      EchoResponse response;
      response.set_text(text);
      for (int i = 0; i < kMessages; ++i) EXPECT_TRUE(stream.Write(response));
    });
    int requests = 0;
    for (EchoRequest request; stream.Read(&request); ++requests) EXPECT_FALSE(stream.cancelled());
    return Aborted("{}", requests);
  });
  Serve(Role::kOwner);
  EchoRequest request;
  request.set_text(text);
  const auto stream = Value(transport_->OpenStream("pump", request, Eventually()));
  auto writer = std::async(std::launch::async, [&] {
    for (int i = 1; i < kMessages; ++i) EXPECT_TRUE(stream->Write(request));
    stream->CloseWrites();
  });
  int responses = 0;
  for (EchoResponse response; stream->Read(&response);) ++responses;
  writer.get();
  EXPECT_EQ(responses, kMessages);
  EXPECT_EQ(Error(stream->Finish()), std::to_string(kMessages));
}

TEST_P(CallsTest, ReflectionDescribesTheServicesEvenAtTheLimit) {
  options_.max_concurrent_calls = 1;
  [[maybe_unused]] const auto call = ServeAndBlock();
  grpc::reflection::v1alpha::ServerReflectionRequest request;
  grpc::reflection::v1alpha::ServerReflectionResponse response;
  request.set_list_services("");
  const auto stream = Value(transport_->OpenStream("pump", request, Eventually()));
  EXPECT_TRUE(stream->Read(&response));
  std::vector<std::string> services;
  for (const auto& service : response.list_services_response().service()) {
    services.push_back(service.name());
  }
  EXPECT_THAT(services,
              ElementsAre("grpc.health.v1.Health", "grpc.reflection.v1alpha.ServerReflection",
                          "sepset.v1.ControlService"));

  request.set_file_containing_symbol("sepset.v1.ControlService.Verify");
  EXPECT_TRUE(stream->Write(request) && stream->Read(&response));
  std::vector<std::string> files;
  for (const std::string& bytes : response.file_descriptor_response().file_descriptor_proto()) {
    google::protobuf::FileDescriptorProto file;
    EXPECT_TRUE(file.ParseFromString(bytes));
    files.push_back(file.name());
  }
  EXPECT_THAT(files, ::testing::IsSupersetOf({"sepset/v1/control.proto", "sepset/v1/types.proto"}));

  request.set_file_by_filename("missing.proto");
  EXPECT_TRUE(stream->Write(request) && stream->Read(&response));
  EXPECT_EQ(response.error_response().error_code(), static_cast<int>(absl::StatusCode::kNotFound));
  released_.Notify();
}

TEST_P(CallsTest, DroppingAStreamFreesItsHandler) {
  ServeWatch();
  OpenWatch();
  EXPECT_TRUE(released_.WaitForNotificationWithTimeout(Eventually() - SteadyNow()));
}

TEST_P(CallsTest, AnOpenStreamDoesNotHoldUpShutdown) {
  ServeWatch();
  const auto stream = OpenWatch();
  server_->Shutdown(absl::Hours(1));
  v1::WatchResponse response;
  EXPECT_FALSE(stream->Read(&response));
  EXPECT_THAT(Error(stream->Finish()), StartsWith("pump cannot be reached"));
}

}  // namespace
}  // namespace sepset::testing
