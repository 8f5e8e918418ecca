// A call that is stopped fails with kCancelled, and leaves the agents fit for the next.
#include <stop_token>

#include "tests/schedules/small_plant.h"

namespace sepset::testing {
namespace {

class Stopping : public InEitherMode {
 protected:
  static constexpr uint64_t kBatch = 7;

  // One case, in which a's sensor reads high and every agent is asked about x.
  void LoadBatch(const std::stop_token& stop) {
    for (const int agent : {kA, kB, kC}) {
      v1::LoadCasesRequest request;
      request.set_batch(kBatch);
      request.set_explain(true);
      request.add_queried(0);
      if (agent == kA) {
        request.add_variables(1);
        request.add_states(1);
      }
      request.add_ends(request.variables_size());
      ASSERT_OK(plant_.CallAs<v1::LoadCasesResponse>(Caller::Role::kOwner, agent, request, stop));
    }
  }
  absl::Status Communicate() {
    return CommunicateBatch(*plant_.Coordinator(plant_.system), Value(RootHypertree(plant_.system)),
                            kBatch, /*explain=*/true);
  }
  absl::StatusOr<v1::TakeAnswersResponse> TakeAnswers(int agent) {
    v1::TakeAnswersRequest request;
    request.set_batch(kBatch);
    return plant_.CallAs<v1::TakeAnswersResponse>(Caller::Role::kOwner, agent, request);
  }
  void ExpectABatchToBeAnswered() {
    LoadBatch({});
    ASSERT_OK(Communicate());
    const v1::TakeAnswersResponse answers = Value(TakeAnswers(kC));
    EXPECT_NEAR(answers.marginals(1), SmallPlant::kAfterHigh, 1e-12);
    EXPECT_EQ(answers.explanation(0), 1);
  }

  // Runs `work`, and returns how many calls it made. It is stopped just before call `stop_at`.
  template <typename Work>
  int CountCalls(const std::stop_source& source, int stop_at, Work work) {
    int calls = 0;
    plant_.network = [&](const Plant::Envelope&, const auto& deliver) {
      if (calls++ == stop_at) source.request_stop();
      return deliver();
    };
    work();
    plant_.network = nullptr;
    return calls;
  }
};
INSTANTIATE_TEST_SUITE_P(, Stopping, kBothModes, ModeName);

TEST_P(Stopping, ABatchThatIsStoppedAtAnyCallGivesNoNumbersAndIsForgotten) {
  const int calls = CountCalls({}, -1, [&] { ExpectABatchToBeAnswered(); });
  for (int stop_at = 0; stop_at < calls; ++stop_at) {
    SCOPED_TRACE(stop_at);
    const std::stop_source source;
    LoadBatch(source.get_token());
    CountCalls(source, stop_at, [&] { EXPECT_TRUE(absl::IsCancelled(Communicate())); });
    for (const int agent : {kA, kB, kC}) {
      EXPECT_TRUE(absl::IsCancelled(TakeAnswers(agent).status()));
      EXPECT_TRUE(absl::IsNotFound(TakeAnswers(agent).status()));
    }
    ExpectABatchToBeAnswered();
  }
}

TEST_P(Stopping, AQueryThatIsStoppedCanBeAskedAgain) {
  ASSERT_OK(plant_.Observe(kA, "sensor", "high"));
  std::stop_source source;
  source.request_stop();
  const auto answer = plant_.CallAs<v1::QueryResponse>(Caller::Role::kOwner, kA, v1::QueryRequest(),
                                                       source.get_token());
  EXPECT_TRUE(absl::IsCancelled(answer.status()));
  EXPECT_NEAR(plant_.Yes(kA), SmallPlant::kAfterHigh, 1e-12);
}

TEST_P(Stopping, ACompilationThatIsStoppedAtAnyStepChangesNothing) {
  std::vector<std::string> steps = {"ConfigureRequest", "BuildRequest"};
  if (GetParam() == Mode::kExact) steps.emplace_back("TriangulateRequest");
  for (const std::string& step : steps) {
    SCOPED_TRACE(step);
    const uint64_t before = plant_.Status(kA).compilation();
    std::stop_source source;
    plant_.coordinator_stop = source.get_token();
    plant_.network = [&](const Plant::Envelope& envelope, const auto& deliver) {
      if (envelope.request->GetDescriptor()->name() != step) return deliver();
      source.request_stop();
      absl::Status status = deliver();
      EXPECT_TRUE(absl::IsCancelled(status)) << status;
      return status;
    };
    EXPECT_FALSE(plant_.Compile().ok());
    plant_.network = nullptr;
    plant_.coordinator_stop = {};
    EXPECT_EQ(plant_.Status(kA).compilation(), before);
    EXPECT_EQ(plant_.Describe(kA).private_failure(), "");
    ASSERT_OK(plant_.Compile());
    ExpectABatchToBeAnswered();
  }
}

}  // namespace
}  // namespace sepset::testing
