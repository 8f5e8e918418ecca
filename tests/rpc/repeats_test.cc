// What a router does with a call that is sent again.
#include <absl/synchronization/notification.h>

#include <atomic>
#include <future>

#include "common/rpc/call_history.h"
#include "echo.pb.h"
#include "tests/rpc/fixture.h"

namespace sepset::testing {
namespace {

class RepeatsTest : public ::testing::Test {
 protected:
  // Each response starts with the number of the run that made it.
  RepeatsTest() {
    router_.AddUnary<AppendRequest, EchoResponse>(
        [this](const CallContext&, const AppendRequest& request, EchoResponse* response) {
          response->set_text(std::to_string(++runs_) + std::string(request.response_bytes(), ' '));
          return during_run_();
        });
  }

  // The number of the run that answered, or the error.
  std::string Append(uint64_t id, size_t bytes = 0, const std::string& caller = "",
                     absl::Time deadline = Eventually()) {
    AppendRequest request;
    request.set_response_bytes(bytes);
    EchoResponse response;
    const absl::Status status =
        router_.Dispatch({{Role::kOwner, caller}, deadline, id}, request, &response);
    return status.ok() ? response.text().substr(0, response.text().size() - bytes)
                       : MessageOf(status);
  }

  Router router_;
  std::atomic<int> runs_ = 0;
  std::function<absl::Status()> during_run_ = absl::OkStatus;
};

TEST_F(RepeatsTest, ARepeatGetsTheFirstOutcomeEvenAfterLaterCalls) {
  EXPECT_EQ(Append(7), "1");
  during_run_ = [] { return Aborted("out of turn"); };
  EXPECT_EQ(Append(8), "out of turn");
  during_run_ = absl::OkStatus;
  EXPECT_EQ(Append(7), "1");
  EXPECT_EQ(Append(8), "out of turn");
  EXPECT_EQ(runs_, 2);
}

TEST_F(RepeatsTest, OtherCallersAndCallsWithoutAnIdRunAnew) {
  EXPECT_EQ(Append(7), "1");
  EXPECT_EQ(Append(7, 0, "another"), "2");
  EXPECT_EQ(Append(0), "3");
  EXPECT_EQ(Append(0), "4");
}

TEST_F(RepeatsTest, TheServerGetsTheKeptBytesOfItsOwnResponseOnly) {
  EchoResponse response;
  SerialisedResponse serialised{.message = &response};
  CallContext context{.caller = {Role::kOwner}, .call_id = 7, .serialised_response = &serialised};
  EchoResponse nested_response;
  ASSERT_OK(router_.Dispatch(context, AppendRequest(), &nested_response));
  EXPECT_EQ(serialised.bytes, nullptr);
  context.call_id = 8;
  ASSERT_OK(router_.Dispatch(context, AppendRequest(), &response));
  ASSERT_NE(serialised.bytes, nullptr);
  EXPECT_EQ(*serialised.bytes, response.SerializeAsString());
}

TEST_F(RepeatsTest, AnIdempotentMethodRunsAgain) {
  router_.AddUnary<PeekRequest, EchoResponse>(
      [this](const CallContext&, const Message&, Message*) { return Aborted("{}", ++runs_); });
  EchoResponse response;
  const CallContext context{{Role::kOwner}, Eventually(), 7};
  EXPECT_EQ(Error(router_.Dispatch(context, PeekRequest(), &response)), "1");
  EXPECT_EQ(Error(router_.Dispatch(context, PeekRequest(), &response)), "2");
}

TEST_F(RepeatsTest, ARepeatWaitsForTheFirstUntilItsDeadline) {
  absl::Notification entered;
  absl::Notification released;
  during_run_ = [&] {
    entered.Notify();
    released.WaitForNotification();
    return absl::OkStatus();
  };
  auto first = std::async(std::launch::async, [this] { return Append(7); });
  entered.WaitForNotification();
  auto patient = std::async(std::launch::async, [this] { return Append(7); });
  EXPECT_THAT(Append(7, 0, "", SteadyNow() + absl::Milliseconds(20)),
              ::testing::HasSubstr("the first is still running"));
  released.Notify();
  EXPECT_EQ(first.get(), "1");
  EXPECT_EQ(patient.get(), "1");
}

TEST_F(RepeatsTest, AHandlerThatThrowsLeavesNoRepeatWaiting) {
  during_run_ = []() -> absl::Status { throw std::out_of_range("secret"); };
  EXPECT_THROW(Append(7), std::out_of_range);
  EXPECT_EQ(Append(7), "an agent failed unexpectedly");
}

TEST_F(RepeatsTest, LargeResponsesAreForgottenButNotThatTheirCallsRan) {
  constexpr size_t kBytes = CallHistory::kMaxLargeResponseBytes * 2 / 3;
  EXPECT_EQ(Append(1), "1");
  EXPECT_EQ(Append(2, kBytes), "2");
  EXPECT_EQ(Append(3, kBytes), "3");
  EXPECT_EQ(Append(4, 2 * kBytes), "4");
  EXPECT_EQ(Append(1), "1");
  EXPECT_THAT(Append(2, kBytes), ::testing::HasSubstr("too large to keep"));
  EXPECT_EQ(Append(3, kBytes), "3");
  EXPECT_THAT(Append(4, 2 * kBytes), ::testing::HasSubstr("too large to keep"));
  EXPECT_EQ(runs_, 4);
}

TEST_F(RepeatsTest, TheOldestCallsAreForgottenFirst) {
  constexpr int kCalls = 10'000;
  for (int id = 1; id <= kCalls; ++id) Append(id);
  EXPECT_EQ(Append(kCalls - 1000), std::to_string(kCalls - 1000));
  EXPECT_EQ(Append(1), std::to_string(kCalls + 1));
}

}  // namespace
}  // namespace sepset::testing
