// Faults whose order matters, scripted in memory. Those of real daemons are in tests/e2e.
#include <map>
#include <set>

#include "agent/links/gate.h"
#include "tests/agent/simulation.h"

namespace sepset::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Holds a placeholder for `x`, unless it is the source, and a private reading of it.
Model Reader(const std::string& reading, bool source = false) {
  const double prior = source ? 0.3 : 0.5;
  return {.variables = {{"x", {"no", "yes"}, {}, {prior, 1 - prior}},
                        {reading, {"low", "high"}, {0}, {0.9, 0.1, 0.2, 0.8}}}};
}

// The chain a - b - c - d, compiled. Each agent's reading has the agent's name.
class Faults : public ::testing::Test {
 protected:
  enum { kA, kB, kC, kD };

  static Vendors Chain() {
    Vendors vendors;
    for (const std::string name : {"a", "b", "c", "d"})
      vendors.Add(name, Reader(name, name == "a"));
    for (const int agent : {kA, kB, kC}) vendors.Link(agent, agent + 1);
    return vendors;
  }

  void Start(bool live) {
    for (const int agent : {kA, kB, kC, kD}) {
      system_.Start(agent, Chain().models[agent], [&](AgentOptions& options) {
        options.live = live;
        options.on_change = [this] { ++changes_; };
      });
    }
    ASSERT_OK(system_.Compile());
    ASSERT_OK(system_.Communicate());
    system_.intercept = [this](const std::string& from, const Call& call, const auto& deliver) {
      ++calls_to_[std::string(call.agent)];
      const bool cut = cut_off_.contains(from) || cut_off_.contains(std::string(call.agent));
      return cut ? Unavailable("the cable is out") : deliver();
    };
  }

  absl::Status Maintain(int agent) { return Work(&Agent::Maintain, agent); }
  absl::Status PushAndSave(int agent) { return Work(&Agent::PushAndSave, agent); }
  absl::Status Work(absl::Status (Agent::*work)(absl::Time), int agent) {
    absl::Status status = (system_.agent(agent).*work)(absl::InfiniteFuture());
    system_.PassOnChanges();
    return status;
  }

  double Yes(int agent) const { return Value(system_.Query(agent)).marginals(0).probabilities(1); }
  std::vector<std::string> Stale(int agent) const {
    const v1::QueryResponse answer = Value(system_.Query(agent));
    std::vector<std::string> agents;
    agents.reserve(answer.stale_size());
    for (const v1::Stale& part : answer.stale()) agents.push_back(part.agent());
    return agents;
  }

  // P(x = yes), given one high reading.
  static constexpr double kAfterHigh = 0.7 * 0.8 / (0.7 * 0.8 + 0.3 * 0.1);

  Simulation system_{Chain()};
  std::set<std::string> cut_off_;
  std::map<std::string, int> calls_to_;
  int changes_ = 0;
};

TEST_F(Faults, ATimeThatIsNoDateIsRefused) {
  Start(/*live=*/false);
  system_.intercept = [](const std::string& from, const Call& call, const auto& deliver) {
    absl::Status status = deliver();
    auto* response = dynamic_cast<v1::CollectBeliefResponse*>(call.response);
    if (response != nullptr && from == "a") {
      v1::Stale& stale = *response->mutable_report()->add_stale();
      stale.set_agent("d");
      stale.mutable_since()->set_seconds(int64_t{1} << 60);
    }
    return status;
  };
  EXPECT_FALSE(system_.Communicate(/*explain=*/false, kA).ok());
  EXPECT_THAT(Stale(kA), ElementsAre("b"));
}

TEST_F(Faults, ALiveSystemWithBothEndsCutOffComesToRest) {
  Start(/*live=*/true);
  cut_off_ = {"a", "d"};
  for (const int agent : {kB, kC}) EXPECT_THAT(Error(Maintain(agent)), HasSubstr("cable is out"));
  EXPECT_OK(PushAndSave(kB));
  EXPECT_THAT(Stale(kC), ElementsAre("a", "d"));
  changes_ = 0;
  for (const int agent : {kB, kC}) Maintain(agent).IgnoreError();
  EXPECT_EQ(changes_, 0);
}

TEST_F(Faults, NewsDoesNotWaitForAnAgentKnownToBeOutOfReach) {
  Start(/*live=*/true);
  cut_off_ = {"d"};
  Maintain(kC).IgnoreError();
  calls_to_.clear();
  ASSERT_OK(system_.Observe(kA, "a", "high"));
  ASSERT_OK(PushAndSave(kA));
  EXPECT_NEAR(Yes(kC), kAfterHigh, 1e-12);
  EXPECT_EQ(calls_to_["d"], 0);

  // Hearing from it does not mean that it has heard.
  cut_off_.clear();
  ASSERT_OK(Maintain(kD));
  ASSERT_OK(Maintain(kC));
  EXPECT_NEAR(Yes(kD), kAfterHigh, 1e-12);
}

TEST_F(Faults, LiveAgentsBridgeALinkThatWorksOneWay) {
  Start(/*live=*/true);
  int failed_calls = 0;
  system_.intercept = [&](const std::string& from, const Call& call, const auto& deliver) {
    if (from != "b" || call.agent != "c") return deliver();
    ++failed_calls;
    return Unavailable("a firewall is in the way");
  };
  ASSERT_OK(system_.Observe(kA, "a", "high"));
  ASSERT_OK(PushAndSave(kA));
  EXPECT_NEAR(Yes(kD), 0.7, 1e-12);
  ASSERT_OK(Maintain(kC));
  EXPECT_NEAR(Yes(kD), kAfterHigh, 1e-12);

  // What is stale crosses too, and news still does not wait for the way that is shut.
  system_.Start(kA, Chain().models[kA]);
  EXPECT_THAT(Error(Maintain(kB)), HasSubstr("firewall"));
  ASSERT_OK(Maintain(kC));
  EXPECT_THAT(Stale(kD), ElementsAre("a"));
  failed_calls = 0;
  ASSERT_OK(system_.Observe(kB, "b", "high"));
  ASSERT_OK(PushAndSave(kB));
  EXPECT_EQ(failed_calls, 0);
}

TEST_F(Faults, AnAgentThatIsNotLiveKeepsItsNewsFromAGreeting) {
  Start(/*live=*/true);
  system_.Start(kD, Chain().models[kD]);
  ASSERT_OK(system_.Compile());
  ASSERT_OK(system_.Communicate());
  ASSERT_OK(system_.Observe(kD, "d", "high"));
  ASSERT_OK(Maintain(kC));
  EXPECT_NEAR(Yes(kC), 0.7, 1e-12);
}

TEST_F(Faults, WhatARejoinedAgentHearsIsCurrent) {
  Start(/*live=*/false);
  cut_off_ = {"d"};
  EXPECT_THAT(Error(system_.Communicate(false, kA)), HasSubstr("with d"));
  ASSERT_OK(system_.Observe(kA, "a", "high"));
  cut_off_.clear();
  ASSERT_OK(Maintain(kC));
  for (const int agent : {kA, kB, kC, kD}) {
    EXPECT_NEAR(Yes(agent), kAfterHigh, 1e-12);
    EXPECT_THAT(Stale(agent), ElementsAre());
  }
}

TEST_F(Faults, ACallThatFailsLateDoesNotMakeANewerBeliefStale) {
  Start(/*live=*/true);
  system_.intercept = [this](const std::string& from, const Call&, const auto& deliver) {
    if (from != "a") return deliver();
    EXPECT_OK(Maintain(kB));
    return Unavailable("the call was lost");
  };
  EXPECT_THAT(Error(Maintain(kA)), HasSubstr("the call was lost"));
  EXPECT_THAT(Stale(kA), ElementsAre());
}

TEST(GateTest, LetsNoPrivateVariableOrStateOut) {
  const Model model = Reader("reading");
  const Link link(model, "neighbour", {0});
  const auto refusal = [&](const std::string& variable, const std::string& state) {
    v1::ShareInterfaceRequest request;
    v1::Interface::Variable& told = *request.mutable_side()->add_variables();
    told.set_variable(variable);
    told.add_states(state);
    return Error(PassGate(link, request, &model));
  };
  EXPECT_EQ(refusal("x", "yes"), "");
  EXPECT_THAT(refusal("reading", "low"), HasSubstr("not on the link"));
  EXPECT_EQ(refusal("x", "low"), refusal("reading", "low"));

  // A field of text that does not declare its kind.
  v1::GetStatusResponse undeclared;
  undeclared.set_agent("x");
  EXPECT_NE(Error(PassGate(link, undeclared, &model)), "");
}

}  // namespace
}  // namespace sepset::testing
