#include <map>
#include <set>

#include "tests/agent/random_systems.h"

namespace sepset::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr auto kVerifyOnly = CompileOptions::Goal::kVerified;

using Families = std::map<std::string, std::set<std::string>>;

Families UnionOf(const Vendors& vendors) {
  Families parents;
  for (const Model& model : vendors.models) {
    for (const Variable& variable : model.variables) {
      std::set<std::string>& names = parents[variable.name];
      for (const VariableId parent : variable.parents) names.insert(model.variables[parent].name);
    }
  }
  return parents;
}

bool HasCycle(Families left) {
  const auto is_root = [&](const auto& family) {
    return std::ranges::none_of(family.second,
                                [&](const auto& name) { return left.contains(name); });
  };
  while (std::erase_if(left, is_root) > 0) continue;
  return !left.empty();
}

bool SomeAgentHoldsEachFamily(const Vendors& vendors) {
  return std::ranges::all_of(UnionOf(vendors), [&](const auto& family) {
    return std::ranges::any_of(vendors.models, [&](const Model& model) {
      std::set<std::string> held;
      for (const Variable& variable : model.variables) held.insert(variable.name);
      return held.contains(family.first) && std::ranges::includes(held, family.second);
    });
  });
}

TEST(Verification, FindsExactlyTheDirectedCycles) {
  int cyclic = 0;
  for (int seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    const int agents = 2 + seed % 4;
    const Vendors vendors = RandomUncoordinatedSubnets(agents, 4 * agents, false, random);
    const std::string error = Error(Simulation(vendors).Compile({kVerifyOnly}, seed % agents));
    if (HasCycle(UnionOf(vendors))) {
      ++cyclic;
      EXPECT_THAT(error, HasSubstr("directed cycle")) << "seed " << seed;
    } else {
      EXPECT_EQ(error, "") << "seed " << seed;
    }
  }
  EXPECT_GT(cyclic, 40);
  EXPECT_LT(cyclic, 360);
}

TEST(Verification, FindsExactlyTheLinksThatAreNoDSepsets) {
  int broken = 0;
  for (int seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    const int agents = 2 + seed % 4;
    const Vendors vendors = RandomUncoordinatedSubnets(agents, 4 * agents, true, random);
    const std::string error = Error(Simulation(vendors).Compile({kVerifyOnly}, seed % agents));
    const bool refused = error.find("no d-sepset") != std::string::npos;
    EXPECT_EQ(refused, !SomeAgentHoldsEachFamily(vendors)) << "seed " << seed << ": " << error;
    broken += refused;
  }
  EXPECT_GT(broken, 40);
  EXPECT_LT(broken, 360);
}

Model Prior(double yes, std::vector<std::string> states = {"yes", "no"}) {
  return {.variables = {{"flow", std::move(states), {}, {yes, 1 - yes}}}};
}

Vendors Chain(const Model& pump, const Model& pipe, const Model& valve) {
  Vendors vendors;
  vendors.Add("pump", pump);
  vendors.Add("pipe", pipe);
  vendors.Add("valve", valve);
  vendors.Link(0, 1);
  vendors.Link(1, 2);
  return vendors;
}

double FlowAtPipe(const Vendors& vendors) {
  const Simulation simulation(vendors);
  EXPECT_OK(simulation.Compile());
  EXPECT_OK(simulation.Communicate());
  return Value(simulation.Query(1)).marginals(0).probabilities(0);
}

TEST(Verification, CountsEqualTablesOnceAcrossAPlaceholder) {
  EXPECT_NEAR(FlowAtPipe(Chain(Prior(0.3), Prior(0.5), Prior(0.7, {"no", "yes"}))), 0.3, 1e-12);
}

TEST(Verification, NamesRivalTablesUntilOwnersSettlesThem) {
  Vendors vendors = Chain(Prior(0.3), Prior(0.5), Prior(0.4));
  for (int root = 0; root < 3; ++root) {
    EXPECT_THAT(
        Error(Simulation(vendors).Compile({}, root)),
        AllOf(HasSubstr("flow"), HasSubstr("pump"), HasSubstr("valve"), HasSubstr("owners")));
  }
  vendors.system.owners["flow"] = "valve";
  EXPECT_NEAR(FlowAtPipe(vendors), 0.4, 1e-12);
}

TEST(Verification, RefusesAPlaceholderAgainstARealTableWithFewerParents) {
  const Model pump{.variables = {{"motor", {"on", "off"}, {}, {0.9, 0.1}},
                                 {"flow", {"yes", "no"}, {0}, {0.5, 0.5, 0.5, 0.5}}}};
  EXPECT_THAT(Error(Simulation(Chain(pump, Prior(0.5), Prior(0.4))).Compile()),
              AllOf(HasSubstr("pump has all the parents of flow"), HasSubstr("valve")));
}

TEST(Verification, AFalseTieDrawsNoTableThroughAnAgentInBetween) {
  const Model pump{.variables = {{"motor", {"on", "off"}, {}, {0.9, 0.1}},
                                 {"flow", {"yes", "no"}, {0}, {0.8, 0.2, 0.1, 0.9}}}};
  Model pipe = Prior(0.5);
  pipe.variables.push_back({"motor", {"on", "off"}, {}, {0.5, 0.5}});
  Simulation simulation(Chain(pump, pipe, Prior(0.5)));
  std::map<std::string, int> tables_sent_to;
  simulation.intercept = [&](const std::string&, const Call& call, const auto& deliver) {
    if (const auto* ties = dynamic_cast<const v1::ShareTiedTablesRequest*>(call.request)) {
      tables_sent_to[std::string(call.agent)] += ties->side().tables_size();
    }
    absl::Status status = deliver();
    auto* claims = dynamic_cast<v1::ShareClaimsResponse*>(call.response);
    if (claims != nullptr && call.agent == "valve") {
      claims->mutable_side()->mutable_claims(0)->set_real_on_this_side(true);
    }
    return status;
  };
  ASSERT_OK(simulation.Compile({kVerifyOnly}, /*root=*/0));
  EXPECT_EQ(tables_sent_to.at("pipe"), 1);
  EXPECT_EQ(tables_sent_to.at("valve"), 0);
}

TEST(Verification, EachMarkCrossesALinkOnceHoweverOftenAPathDoes) {
  constexpr int kShared = 200;
  Vendors vendors;
  for (const int parity : {0, 1}) {
    Model model;
    for (int i = 0; i < kShared; ++i) {
      model.variables.push_back({fmt::format("x{}", i), {"a", "b"}, {}, {0.5, 0.5}});
      if (i == 0 || i % 2 == parity) continue;
      model.variables.back().parents = {i - 1};
      model.variables.back().table = {0.9, 0.1, 0.2, 0.8};
    }
    vendors.Add(parity == 0 ? "odd" : "even", model);
  }
  vendors.Link(0, 1);
  Simulation simulation(vendors);
  int turns = 0;
  int marks = 0;
  simulation.intercept = [&](const std::string&, const Call& call, const auto& deliver) {
    // Twice, as when an answer is lost.
    absl::Status status = deliver().ok() ? deliver() : absl::UnknownError("refused");
    if (const auto* request = dynamic_cast<const v1::ShareMarksRequest*>(call.request)) {
      ++turns;
      const auto& answer = dynamic_cast<const v1::ShareMarksResponse&>(*call.response).side();
      for (const v1::Marks& side : {request->side(), answer}) {
        marks += side.parentless_size() + side.childless_size();
      }
    }
    return status;
  };
  ASSERT_OK(simulation.Compile({kVerifyOnly}));
  EXPECT_GE(turns, kShared / 8);
  EXPECT_LE(marks, 3 * kShared);
}

TEST(Verification, CallsAgainOnlyWithANewMark) {
  int again = 0;
  for (int seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    Simulation simulation(RandomUncoordinatedSubnets(5, 20, false, random));
    std::set<std::string> called;
    simulation.intercept = [&](const std::string&, const Call& call, const auto& deliver) {
      const auto* request = dynamic_cast<const v1::ShareMarksRequest*>(call.request);
      if (request != nullptr && !called.emplace(call.agent).second) {
        ++again;
        EXPECT_GT(request->side().parentless_size() + request->side().childless_size(), 0) << seed;
      }
      return deliver();
    };
    simulation.Compile({kVerifyOnly}).IgnoreError();
  }
  EXPECT_GT(again, 50);
}

TEST(Verification, NamesStatesThatDiffer) {
  EXPECT_THAT(
      Error(Simulation(Chain(Prior(0.3), Prior(0.5), Prior(0.5, {"on", "off"}))).Compile()),
      AllOf(HasSubstr("flow"), HasSubstr("pipe"), HasSubstr("valve"), HasSubstr("off, on")));
}

TEST(Verification, RefusesTablesBeyondTheMemoryLimitWithTheEstimate) {
  std::mt19937 random(1);
  const Vendors vendors = RandomSectionedNetwork(2, 12, random).vendors;
  Simulation simulation(vendors);
  simulation.Start(1, vendors.models[1],
                   [](AgentOptions& options) { options.memory_limit_bytes = 8; });
  EXPECT_THAT(Error(simulation.Compile()), AllOf(HasSubstr("agent1: "), HasSubstr("memory")));
  ASSERT_OK(simulation.Compile({kVerifyOnly}));
  EXPECT_THAT(Value(DescribeAgents(simulation))[1].private_failure(), HasSubstr("memory"));
}

}  // namespace
}  // namespace sepset::testing
