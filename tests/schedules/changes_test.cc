// A change either happens or leaves the system working.
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "agent/compile/model_digest.h"
#include "agent/sqlite/sqlite_store.h"
#include "tests/schedules/small_plant.h"

namespace sepset::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

bool IsCommit(const Plant::Envelope& envelope) {
  return envelope.request->GetDescriptor() == v1::CommitRequest::descriptor();
}

class Changes : public InEitherMode {
 protected:
  // So that stations on the old compilation cannot work with those on the new.
  void ChangeTheSystemFile() {
    if (plant_.system.sensing) plant_.system.sensing->roles["a"].listens = {"b"};
  }
  void LetTheCoordinatorDieAfterOneCommit(const CompileOptions& options = {}) {
    plant_.network = [commits = 0](const Plant::Envelope& envelope, const auto& deliver) mutable {
      return IsCommit(envelope) && ++commits > 1 ? Unavailable("it has died") : deliver();
    };
    EXPECT_THAT(Error(plant_.Compile(options)), HasSubstr("follows by itself"));
    plant_.network = nullptr;
    EXPECT_NE(plant_.Status(kA).compilation(), plant_.Status(kC).compilation());
  }
  void ExpectNewsToCross() {
    ASSERT_OK(plant_.Observe(kA, "sensor", "high"));
    ASSERT_OK(plant_.Communicate());
    EXPECT_NEAR(plant_.Yes(kC), SmallPlant::kAfterHigh, 1e-12);
    EXPECT_THAT(plant_.Stale(kC), IsEmpty());
  }
};
INSTANTIATE_TEST_SUITE_P(, Changes, kBothModes, ModeName);

TEST_P(Changes, ACompilationThatOneAgentRefusesChangesNothing) {
  const uint64_t before = plant_.Status(kA).compilation();
  ChangeTheSystemFile();
  plant_.machine(kB).disk_full = true;
  EXPECT_THAT(Error(plant_.Compile()), HasSubstr("b cannot finish"));
  plant_.Start(kC);
  for (const int agent : {kA, kB, kC}) EXPECT_EQ(plant_.Status(agent).compilation(), before);
  ExpectNewsToCross();
}

TEST_P(Changes, AgentsFinishACommitByThemselves) {
  ChangeTheSystemFile();
  LetTheCoordinatorDieAfterOneCommit();
  plant_.Start(kB);
  plant_.RunQuietly();
  for (const int agent : {kB, kC}) {
    EXPECT_EQ(plant_.Status(agent).compilation(), plant_.Status(kA).compilation());
    EXPECT_THAT(plant_.Stale(agent), IsEmpty());
  }
}

TEST_P(Changes, AgentsFinishACommitThatExpectsFewCases) {
  ChangeTheSystemFile();
  LetTheCoordinatorDieAfterOneCommit({.expected_cases = 10});
  plant_.RunQuietly();
  EXPECT_EQ(plant_.Status(kC).compilation(), plant_.Status(kA).compilation());
}

TEST_P(Changes, ADecidedCompilationOutlastsALackOfMemory) {
  // The limit has room for two engines with this table of 8 MB, but not for three.
  constexpr int kStates = 1000;
  Variable wide{"wide", {}, {}, std::vector<double>(kStates, 1.0 / kStates)};
  for (int state = 0; state < kStates; ++state) wide.states.push_back(std::to_string(state));
  Plant::Machine& machine = plant_.machine(kB);
  machine.model.variables.push_back(wide);
  machine.model.variables.push_back(
      {"wider", wide.states, {3}, std::vector<double>(kStates * kStates, 1.0 / kStates)});
  machine.memory_limit_bytes = 18e6;
  plant_.Start(kB);
  ASSERT_OK(plant_.Compile());

  ChangeTheSystemFile();
  LetTheCoordinatorDieAfterOneCommit();
  plant_.machine(kA).disk_full = true;
  EXPECT_FALSE(plant_.Compile().ok());
  EXPECT_EQ(plant_.Status(kB).compilation(), plant_.Status(kA).compilation());
}

TEST_P(Changes, TheNextCommunicationFinishesACommit) {
  ChangeTheSystemFile();
  LetTheCoordinatorDieAfterOneCommit();
  ExpectNewsToCross();
}

TEST_P(Changes, ARefusedCompilationDoesNotSpoilTheCommitBeforeIt) {
  ChangeTheSystemFile();
  LetTheCoordinatorDieAfterOneCommit();
  plant_.machine(kA).disk_full = true;
  EXPECT_FALSE(plant_.Compile().ok());
  plant_.machine(kA).disk_full = false;
  ExpectNewsToCross();
}

TEST_P(Changes, ADiskThatFillsBetweenThePhasesStopsNothing) {
  ChangeTheSystemFile();
  plant_.network = [&](const Plant::Envelope& envelope, const auto& deliver) {
    plant_.machine(kC).disk_full |= IsCommit(envelope);
    return deliver();
  };
  ASSERT_OK(plant_.Compile());
  ASSERT_OK(plant_.Communicate());
  plant_.Start(kC);
  plant_.RunQuietly();
  EXPECT_EQ(plant_.Status(kC).compilation(), plant_.Status(kA).compilation());
  ExpectNewsToCross();
}

TEST_P(Changes, NewPrivateNumbersNeedNoOtherAgent) {
  plant_.Crash(kC);
  Model& model = plant_.machine(kA).model;
  model.variables[1].table = {0.5, 0.5, 0.1, 0.9};
  std::swap(model.variables[1], model.variables[2]);  // As a tool that saves the file may.
  plant_.Start(kA);
  ASSERT_OK(plant_.Observe(kA, "sensor", "high"));
  constexpr double kExpected = 0.7 * 0.9 / (0.7 * 0.9 + 0.3 * 0.5);
  EXPECT_NEAR(plant_.Yes(kA), kExpected, 1e-12);
  plant_.RunQuietly();
  EXPECT_NEAR(plant_.Yes(kB), kExpected, 1e-12);
}

TEST_P(Changes, NewArcsVoidTheCompilation) {
  plant_.machine(kA).model.variables[1].parents = {2};
  plant_.Start(kA);
  EXPECT_THAT(Error(plant_.Query(kA)), HasSubstr("not compiled"));
}

TEST(ExactChanges, ASharedTableMayChangeUnlessOthersHaveVerifiedIt) {
  const auto after = [](int agent, double prior_at_b, double new_prior) {
    Vendors vendors = SmallVendors(Mode::kExact);
    vendors.models[SmallPlant::kB].variables[0].table = {1 - prior_at_b, prior_at_b};
    SmallPlant plant(vendors);
    EXPECT_OK(plant.Compile());
    plant.machine(agent).model.variables[0].table = {1 - new_prior, new_prior};
    plant.Start(agent);
    return plant.Status(agent).phase();
  };
  EXPECT_EQ(after(SmallPlant::kA, 0.5, 0.6), v1::PHASE_COMPILED);
  EXPECT_EQ(after(SmallPlant::kA, 0.5, 0.5), v1::PHASE_UNCOMPILED);  // It becomes a placeholder.
  EXPECT_EQ(after(SmallPlant::kB, 0.5, 0.6), v1::PHASE_UNCOMPILED);  // It becomes a rival.
  EXPECT_EQ(after(SmallPlant::kA, 0.7, 0.6), v1::PHASE_UNCOMPILED);  // It is tied with b's.
  EXPECT_EQ(after(SmallPlant::kB, 0.7, 0.6), v1::PHASE_UNCOMPILED);
}

TEST(ExactChanges, ASlowFirstCommunicationIsNotRepeated) {
  SmallPlant plant(SmallVendors(Mode::kExact));
  ASSERT_OK(plant.Compile());
  int collects_from_c = 0;
  plant.network = [&](const Plant::Envelope& envelope, const auto& deliver) {
    if (envelope.request->GetDescriptor() == v1::CollectBeliefRequest::descriptor() &&
        envelope.to == SmallPlant::kC && ++collects_from_c == 1) {
      plant.Wait(absl::Seconds(10));
      plant.Maintain(SmallPlant::kB);
    }
    return deliver();
  };
  ASSERT_OK(plant.Communicate());
  EXPECT_EQ(collects_from_c, 1);
}

TEST(Stores, SavingACompilationDropsOnlyTheBeliefsOfOthers) {
  const std::filesystem::path folder = fmt::format("{}store{}", ::testing::TempDir(), getpid());
  const std::unique_ptr<Store> stores[] = {std::make_unique<MemoryStore>(),
                                           Value(OpenSqliteStore(folder))};
  for (const std::unique_ptr<Store>& store : stores) {
    for (const int compilation : {1, 2}) {
      v1::StoredBelief belief;
      belief.set_compilation(compilation);
      belief.set_neighbour(std::to_string(compilation));
      ASSERT_OK(store->SaveBelief(belief));
    }
    v1::StoredCompilation second;
    second.mutable_configuration()->set_compilation(2);
    ASSERT_OK(store->SaveCompilation(second));
    const StoredState state = Value(store->Load());
    ASSERT_EQ(state.beliefs.size(), 1);
    EXPECT_EQ(state.beliefs[0].neighbour(), "2");
  }
  std::filesystem::remove_all(folder);
}

// Every leaf of a hub rejoins while the hub is collecting for the one before.
TEST(ExactChanges, NeighboursThatRejoinAtOnceCostAHubOneCollect) {
  constexpr int kLeaves = 30;
  const Vendors small = SmallVendors(Mode::kExact);
  Vendors vendors;
  vendors.Add("hub", small.models[0]);
  for (int leaf = 1; leaf <= kLeaves; ++leaf) {
    vendors.Add(fmt::format("leaf{}", leaf), small.models[1]);
    vendors.system.links.push_back({"hub", vendors.system.agents[leaf].name, {"x"}});
  }
  SmallPlant plant(vendors, [](Plant::Machine& machine) { machine.live = true; });
  ASSERT_OK(plant.Compile());
  for (int leaf = 1; leaf <= kLeaves; ++leaf) plant.Start(leaf);
  int calls = 0;
  plant.network = [&, next = 2](const Plant::Envelope& envelope, const auto& deliver) mutable {
    ++calls;
    if (envelope.from.name == "hub" && next <= kLeaves) plant.Maintain(next++);
    return deliver();
  };
  plant.Maintain(1);
  plant.PushAndSave(0);
  EXPECT_LT(calls, 6 * kLeaves);
  EXPECT_THAT(plant.Stale(kLeaves), IsEmpty());
}

class Placeholders : public ::testing::Test {
 protected:
  // a's `secret` becomes a second variable that the configs share, with a placeholder at b.
  static Vendors WithLevel(bool connected) {
    Vendors vendors = SmallVendors(Mode::kExact);
    vendors.models[0].variables[2].name = "level";
    vendors.models[1].variables[2] = {"level", {"off", "on"}, {}, {0.5, 0.5}};
    if (connected)
      vendors.models[1].variables[1] = {
          "sensor", {"low", "high"}, {0, 2}, {1, 0, 0, 1, 0, 1, 0, 1}};
    vendors.system.links[0].shared = {"level", "x"};
    return vendors;
  }

  static void GiveAddresses(Topology& system) {
    for (Topology::Agent& agent : system.agents) agent.address = "unix:" + agent.name;
  }
};

TEST_F(Placeholders, OneThatALinkOmitsIsNamedToItsOwnerAlone) {
  SmallPlant plant(WithLevel(/*connected=*/true));
  GiveAddresses(plant.system);
  plant.system.links[0].shared = {"x"};
  EXPECT_THAT(Error(plant.Compile()),
              AllOf(HasSubstr("b would take a uniform placeholder"), Not(HasSubstr("level"))));
  EXPECT_THAT(plant.Describe(1).private_failure(), HasSubstr("`owners: {level: b}`"));

  plant.system.unshared_owners = {{"b", "levl"}};
  EXPECT_THAT(Error(plant.Compile()), HasSubstr("levl, which b's config shares with nobody"));
  plant.system.unshared_owners = {{"b", "level"}};
  EXPECT_OK(plant.Compile());
  EXPECT_EQ(plant.Describe(1).private_failure(), "");
}

TEST_F(Placeholders, OneWhoseVendorHasLeftIsRefusedThoughOthersShareIt) {
  SmallPlant plant(SmallVendors(Mode::kExact));
  plant.system.agents.erase(plant.system.agents.begin());
  plant.system.links.erase(plant.system.links.begin());
  EXPECT_THAT(Error(plant.Compile()), HasSubstr("b would take a uniform placeholder"));
  EXPECT_THAT(plant.Describe(1).private_failure(), HasSubstr("does not share it with a"));
  plant.system.owners = {{"x", "c"}};
  EXPECT_OK(plant.Compile());
}

TEST_F(Placeholders, APartThatNoLinkTouchesIsNotAnswered) {
  SmallPlant plant(WithLevel(/*connected=*/false));
  plant.system.links[0].shared = {"x"};
  ASSERT_OK(plant.Compile());
  ASSERT_OK(plant.Communicate());
  plant.Start(1);
  plant.RunQuietly();
  EXPECT_THAT(Error(plant.Query(1)), HasSubstr("level has only a uniform placeholder"));
  EXPECT_THAT(plant.Describe(1).unlinked_placeholders(), ElementsAre("level"));
  v1::QueryRequest request;
  request.add_variables("sensor");
  EXPECT_OK(plant.CallAs<v1::QueryResponse>(Caller::Role::kOwner, 1, request));
  EXPECT_FALSE(Value(plant.Query(2)).has_log_evidence());
}

TEST_F(Placeholders, NewNumbersCannotMakeOneCount) {
  Vendors vendors = WithLevel(/*connected=*/true);
  vendors.models[1].variables[2].table = {0.9, 0.1};
  SmallPlant plant(vendors);
  plant.system.links[0].shared = {"x"};
  ASSERT_OK(plant.Compile());
  plant.machine(1).model.variables[2].table = {0.5, 0.5};
  plant.Start(1);
  EXPECT_THAT(Error(plant.Query(1)), HasSubstr("not compiled"));
  EXPECT_THAT(plant.Describe(1).private_failure(), HasSubstr("level has only a uniform"));
}

TEST_F(Placeholders, OneThatIsGivenARealTableIsAnswered) {
  SmallPlant plant(WithLevel(/*connected=*/false));
  plant.system.links[0].shared = {"x"};
  ASSERT_OK(plant.Compile());
  plant.machine(1).model.variables[2].table = {0.9, 0.1};
  plant.Start(1);
  EXPECT_OK(plant.Query(1));
}

TEST_F(Placeholders, OneThatTheFirstReleaseLetCountStillDoes) {
  Vendors vendors = WithLevel(/*connected=*/true);
  vendors.models[1].variables[2].table = {0.9, 0.1};
  SmallPlant plant(vendors);
  plant.system.links[0].shared = {"x"};
  ASSERT_OK(plant.Compile());
  Model& model = plant.machine(1).model;
  model.variables[2].table = {0.5, 0.5};
  StoredState old = plant.BackUp(1);
  old.compilation->clear_structure_digest();
  old.compilation->set_model_digest(WholeModelDigest(model));
  plant.PutBack(1, old);
  plant.Start(1);
  EXPECT_OK(plant.Query(1));
  EXPECT_EQ(plant.BackUp(1).compilation->model_digest(), old.compilation->model_digest());

  model.variables[1].table = {0.9, 0.1, 0, 1, 0, 1, 0, 1};
  plant.Start(1);
  EXPECT_OK(plant.Query(1));
}

TEST_F(Placeholders, APartThatIsNotAnsweredDoesNotHideAConflict) {
  SmallPlant plant(WithLevel(/*connected=*/false));
  plant.system.links[0].shared = {"x"};
  ASSERT_OK(plant.Compile());
  ASSERT_OK(plant.Observe(0, "x", "yes"));
  ASSERT_OK(plant.Observe(1, "x", "no"));
  ASSERT_OK(plant.Communicate());
  EXPECT_THAT(Error(plant.Query(1)), HasSubstr("observed of x conflicts with"));
}

TEST_F(Placeholders, TheOwnerOfAllTheModelsIsToldWhereTheRealTableIs) {
  Vendors vendors = WithLevel(/*connected=*/false);
  vendors.system.links[0].shared = {"x"};
  EXPECT_THAT(Error(Simulation(vendors).Compile()),
              AllOf(HasSubstr("b has only a uniform placeholder for level"),
                    HasSubstr("the table that a has")));
  vendors.system.unshared_owners = {{"a", "level"}};
  EXPECT_THAT(Error(Simulation(vendors).Compile()), HasSubstr("b has only a uniform placeholder"));
  vendors.system.unshared_owners = {{"b", "levl"}};
  EXPECT_THAT(Error(Simulation(vendors).Compile()), HasSubstr(R"(did you mean "level"?)"));
  vendors.system.unshared_owners = {{"b", "level"}};
  EXPECT_OK(Simulation(vendors).Compile());

  // With other states it is plainly another variable.
  vendors.system.unshared_owners.clear();
  vendors.models[1].variables[2].states = {"full", "empty"};
  EXPECT_OK(Simulation(vendors).Compile());
}

}  // namespace
}  // namespace sepset::testing
