// An answer says truly what it rests on.
#include "common/rpc/timestamp.h"
#include "tests/schedules/small_plant.h"

namespace sepset::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class Claims : public InEitherMode {};
INSTANTIATE_TEST_SUITE_P(, Claims, kBothModes, ModeName);

TEST_P(Claims, AnAgentPutBackFromABackupIsHeard) {
  const StoredState backup = plant_.BackUp(kA);
  plant_.machine(kA).clock.set_error(absl::Hours(1));
  plant_.Start(kA);
  ASSERT_OK(plant_.Observe(kA, "sensor", "low"));
  ASSERT_OK(plant_.Communicate());

  plant_.machine(kA).clock.set_error(absl::ZeroDuration());
  plant_.PutBack(kA, backup);
  plant_.Start(kA);
  ASSERT_OK(plant_.Observe(kA, "sensor", "high"));
  plant_.RunQuietly();
  EXPECT_NEAR(plant_.Yes(kC), SmallPlant::kAfterHigh, 1e-12);
  EXPECT_THAT(plant_.Stale(kC), IsEmpty());
}

TEST_P(Claims, AClockThatStepsBackHidesNoDeadNeighbour) {
  plant_.machine(kB).clock.set_error(absl::Hours(-1));
  plant_.Crash(kA);
  EXPECT_FALSE(plant_.Communicate().ok());
  EXPECT_THAT(plant_.Stale(kB), ElementsAre("a"));
}

TEST_P(Claims, EveryAgentSaysThatSomeEvidenceIsIgnored) {
  ASSERT_OK(plant_.Observe(kA, "sensor", "high"));
  plant_.machine(kA).model.variables[1].states[1] = "hot";
  plant_.Start(kA);
  EXPECT_THAT(Value(plant_.Communicate()).ignoring, ElementsAre("a"));
  EXPECT_THAT(plant_.Describe(kA).ignored_evidence(), ElementsAre("sensor"));
  for (const int agent : {kA, kB, kC})
    EXPECT_TRUE(plant_.Status(agent).stale().at(0).ignores_evidence());
  for (const int agent : {kA, kB, kC}) EXPECT_THAT(plant_.Stale(agent), ElementsAre("a"));

  ASSERT_OK(plant_.Retract(kA, "sensor"));
  EXPECT_THAT(Value(plant_.Communicate()).ignoring, IsEmpty());
  EXPECT_THAT(plant_.Stale(kC), IsEmpty());
}

TEST_P(Claims, EachOwnerSeesItsOwnPartInAContradiction) {
  for (const int agent : {kA, kB, kC}) ASSERT_OK(plant_.Observe(agent, "sensor", "high"));
  ASSERT_OK(plant_.Observe(kA, "x", "yes"));
  ASSERT_OK(plant_.Observe(kB, "x", "no"));
  EXPECT_TRUE(Value(plant_.Communicate()).impossible);
  for (const int agent : {kA, kB, kC}) EXPECT_TRUE(plant_.Status(agent).impossible_evidence());
  EXPECT_THAT(Error(plant_.Query(kB)),
              AllOf(HasSubstr("observed of x conflicts with"), HasSubstr(" a;"),
                    Not(HasSubstr("sensor")), Not(HasSubstr(" c;"))));
  EXPECT_THAT(Error(plant_.Query(kC)),
              AllOf(HasSubstr("another agent must retract"), Not(HasSubstr("sensor"))));

  ASSERT_OK(plant_.Retract(kB, "x"));
  EXPECT_FALSE(Value(plant_.Communicate()).impossible);
}

TEST_P(Claims, AnAgentTwoLinksAwayIsToldOfADeadOne) {
  plant_.Crash(kA);
  const absl::Time died = plant_.now();
  plant_.Wait(absl::Minutes(1));
  ASSERT_OK(plant_.Observe(kB, "sensor", "high"));
  EXPECT_FALSE(plant_.Communicate().ok());
  EXPECT_THAT(plant_.Stale(kC), ElementsAre("a"));
  EXPECT_FALSE(Value(plant_.Query(kC)).interpretation().coverage().exact());
  EXPECT_LE(FromTimestamp(plant_.Status(kC).communicated_at()), died);

  plant_.Start(kA);
  plant_.RunQuietly();
  EXPECT_THAT(plant_.Stale(kC), IsEmpty());
}

// a's `secret` becomes a child of x that is never observed, so it changes no summed belief.
class Explanations : public ::testing::Test {
 protected:
  enum { kA, kB, kC };

  void SetUp() override {
    plant_.machine(kA).model.variables[2] = {"secret", {"off", "on"}, {0}, {0.5, 0.5, 0.5, 0.5}};
    plant_.Start(kA);
    ASSERT_OK(plant_.Compile());
    ASSERT_OK(plant_.Communicate(/*explain=*/true));
    ASSERT_EQ(ExplanationAtC(), "yes");
  }

  // The state of x, or else the error.
  std::string ExplanationAtC() {
    v1::QueryRequest request;
    request.set_explain(true);
    const auto answer = plant_.CallAs<v1::QueryResponse>(Caller::Role::kOwner, kC, request);
    return answer.ok() ? answer->explanation().assignments(0).state() : Error(answer);
  }

  SmallPlant plant_{SmallVendors(Mode::kExact),
                    [](Plant::Machine& machine) { machine.policy.consent.log_evidence = false; }};
};

TEST_F(Explanations, OneLastsWhileNothingChanges) {
  ASSERT_OK(plant_.Communicate());
  plant_.RunQuietly();
  EXPECT_EQ(ExplanationAtC(), "yes");
}

TEST_F(Explanations, NewNumbersThatChangeNoBeliefVoidOneEverywhere) {
  plant_.machine(kA).model.variables[2].table = {1, 0, 0.5, 0.5};
  plant_.Start(kA);
  ASSERT_OK(plant_.Communicate());
  EXPECT_THAT(ExplanationAtC(), HasSubstr("have not agreed"));
  ASSERT_OK(plant_.Communicate(/*explain=*/true));
  plant_.RunQuietly();
  EXPECT_EQ(ExplanationAtC(), "no");
}

TEST_F(Explanations, EvidenceThatChangesNoBeliefVoidsOneEverywhere) {
  ASSERT_OK(plant_.Observe(kA, "secret", "on"));
  ASSERT_OK(plant_.Communicate());
  EXPECT_THAT(ExplanationAtC(), HasSubstr("have not agreed"));
  ASSERT_OK(plant_.Communicate(/*explain=*/true));
  ASSERT_OK(plant_.Communicate());
  EXPECT_EQ(ExplanationAtC(), "yes");
}

// The evidence is two links from the agent that rejoins, and d is beyond it.
TEST(ExactClaims, ARejoinBringsEvidenceToTheFarEndOfAChain) {
  Vendors vendors = SmallVendors(Mode::kExact);
  vendors.Add("d", vendors.models[SmallPlant::kC]);
  vendors.system.links.push_back({"c", "d", {"x"}});
  SmallPlant plant(vendors);
  ASSERT_OK(plant.Compile());
  ASSERT_OK(plant.Communicate());
  ASSERT_OK(plant.Observe(SmallPlant::kC, "sensor", "high"));
  plant.Start(SmallPlant::kA);
  plant.RunQuietly();
  EXPECT_NEAR(plant.Yes(plant.IndexOf("d")), SmallPlant::kAfterHigh, 1e-12);
}

TEST(ExactClaims, ALiveAgentInBetweenDoesNotMakeOldEvidenceNew) {
  SmallPlant plant(SmallVendors(Mode::kExact));
  plant.machine(SmallPlant::kB).live = true;
  plant.machine(SmallPlant::kB).clock.set_error(absl::Hours(5));
  plant.Start(SmallPlant::kB);
  ASSERT_OK(plant.Compile());
  const absl::Time before = plant.now();
  ASSERT_OK(plant.Communicate());
  const absl::Time observed = plant.now();
  ASSERT_OK(plant.Observe(SmallPlant::kA, "sensor", "high"));
  plant.RunQuietly();
  const absl::Time as_of = FromTimestamp(Value(plant.Query(SmallPlant::kC)).communicated_at());
  EXPECT_LE(as_of, observed);
  EXPECT_GE(as_of, before - absl::Milliseconds(100));
}

TEST(SensingClaims, AgesDoNotDependOnAnyDate) {
  SmallPlant plant(SmallVendors(Mode::kSensing));
  ASSERT_OK(plant.Compile());
  plant.machine(SmallPlant::kA).clock.set_error(absl::Hours(1));
  ASSERT_OK(plant.Observe(SmallPlant::kA, "sensor", "high"));
  plant.Send(SmallPlant::kA, SmallPlant::kB);
  plant.Wait(absl::Seconds(20));
  plant.Send(SmallPlant::kB, SmallPlant::kC);
  plant.machine(SmallPlant::kC).clock.set_error(absl::Hours(-3));
  plant.Wait(absl::Seconds(10));
  EXPECT_NEAR(
      Value(plant.Query(SmallPlant::kC)).interpretation().coverage().sources(0).age_seconds(), 30,
      0.01);
}

// Only c remembers the epoch from before, and it has no link to a.
TEST(SensingClaims, WordOfAHigherEpochTravelsBackToItsAgent) {
  Vendors vendors = SmallVendors(Mode::kSensing);
  vendors.system.sensing->roles["c"].listens = {"a"};
  SmallPlant plant(vendors);
  ASSERT_OK(plant.Compile());
  const StoredState backup_of_a = plant.BackUp(SmallPlant::kA);
  const StoredState backup_of_b = plant.BackUp(SmallPlant::kB);
  plant.machine(SmallPlant::kA).clock.set_error(absl::Hours(1));
  plant.Start(SmallPlant::kA);
  plant.RunQuietly();

  plant.machine(SmallPlant::kA).clock.set_error(absl::ZeroDuration());
  plant.PutBack(SmallPlant::kA, backup_of_a);
  plant.PutBack(SmallPlant::kB, backup_of_b);
  for (const int agent : {SmallPlant::kA, SmallPlant::kB}) plant.Start(agent);
  ASSERT_OK(plant.Observe(SmallPlant::kA, "sensor", "high"));
  plant.RunQuietly();
  EXPECT_NEAR(plant.Yes(SmallPlant::kC), SmallPlant::kAfterHigh, 1e-12);
}

}  // namespace
}  // namespace sepset::testing
