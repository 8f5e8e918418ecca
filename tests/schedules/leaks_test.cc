// Nothing leaks by default.
#include <cmath>

#include "tests/schedules/small_plant.h"

namespace sepset::testing {
namespace {

class Leaks : public InEitherMode {
 protected:
  v1::QueryResponse Explained(int agent) {
    v1::QueryRequest request;
    request.set_explain(true);
    return Value(plant_.CallAs<v1::QueryResponse>(Caller::Role::kOwner, agent, request));
  }
};
INSTANTIATE_TEST_SUITE_P(, Leaks, kBothModes, ModeName);

TEST_P(Leaks, AReadingThatBearsOnNothingSharedSendsNoNumber) {
  ASSERT_OK(plant_.Observe(kA, "sensor", "high"));
  ASSERT_OK(plant_.Communicate());
  int numbers = 0;
  plant_.network = [&](const Plant::Envelope& envelope, const auto& deliver) {
    const Message* request = envelope.request.get();
    if (const auto* sent = dynamic_cast<const v1::DistributeBeliefRequest*>(request)) {
      numbers += sent->report().belief().values_size();
    } else if (const auto* message = dynamic_cast<const v1::ShareVectorsRequest*>(request)) {
      numbers += message->vectors_size();
    }
    return deliver();
  };
  for (const std::string state : {"on", "off"}) {
    ASSERT_OK(plant_.Observe(kA, "secret", state));
    ASSERT_OK(plant_.Communicate());
  }
  EXPECT_EQ(numbers, 0);
  EXPECT_NEAR(plant_.Yes(kC), SmallPlant::kAfterHigh, 1e-12);
}

TEST_P(Leaks, HowProbableTheEvidenceIsNeedsEveryOtherVendorsConsent) {
  ASSERT_OK(plant_.Observe(kA, "secret", "on"));
  const auto consent = [&](int agent) {
    plant_.machine(agent).policy.consent.log_evidence = true;
    plant_.Start(agent);
    plant_.RunQuietly();
    ASSERT_OK(plant_.Communicate(/*explain=*/true));
  };
  consent(kB);
  consent(kC);
  for (const int agent : {kB, kC}) {
    EXPECT_FALSE(Explained(agent).has_log_evidence());
    EXPECT_FALSE(Explained(agent).explanation().has_log_probability());
  }
  EXPECT_NEAR(Explained(kA).log_evidence(), std::log(0.1), 1e-12);
  consent(kA);
  EXPECT_NEAR(Explained(kC).log_evidence(), std::log(0.1), 1e-12);
  EXPECT_TRUE(Explained(kC).explanation().has_log_probability());
}

// b is the root, and so would send the probability of its own part.
TEST(ExactLeaks, AnExplanationCarriesNoProbabilityWithoutConsent) {
  SmallPlant plant(SmallVendors(Mode::kExact));
  plant.machine(SmallPlant::kB).policy.consent.log_evidence = false;
  plant.Start(SmallPlant::kB);
  ASSERT_OK(plant.Compile());
  std::vector<double> sent;
  plant.network = [&](const Plant::Envelope& envelope, const auto& deliver) {
    const auto* request =
        dynamic_cast<const v1::DistributeExplanationRequest*>(envelope.request.get());
    if (request != nullptr) sent.push_back(request->log_probabilities(0));
    return deliver();
  };
  ASSERT_OK(plant.Communicate(/*explain=*/true));
  EXPECT_THAT(sent, ::testing::ElementsAre(0, 0));
}

TEST(ExactLeaks, AnAgentThatIsNotLivePassesOnNewsWithoutItsOwn) {
  SmallPlant plant(SmallVendors(Mode::kExact));
  plant.machine(SmallPlant::kA).live = true;
  plant.Start(SmallPlant::kA);
  ASSERT_OK(plant.Compile());
  ASSERT_OK(plant.Communicate());
  ASSERT_OK(plant.Observe(SmallPlant::kB, "sensor", "low"));
  plant.RunQuietly();
  EXPECT_NEAR(plant.Yes(SmallPlant::kC), SmallPlant::kPrior, 1e-12);
  ASSERT_OK(plant.Observe(SmallPlant::kA, "sensor", "high"));
  plant.RunQuietly();
  EXPECT_NEAR(plant.Yes(SmallPlant::kC), SmallPlant::kAfterHigh, 1e-12);
}

}  // namespace
}  // namespace sepset::testing
