#include <cmath>
#include <map>

#include "tests/agent/random_systems.h"

namespace sepset::testing {
namespace {

using ::testing::HasSubstr;

double JointEntropy(const Enumeration& joint, const std::vector<VariableId>& scope) {
  const long double total = joint.SumOnto({})[0];
  long double bits = 0;
  for (const long double weight : joint.SumOnto(scope)) {
    if (weight > 0) bits -= weight / total * std::log2(weight / total);
  }
  return static_cast<double>(bits);
}

absl::StatusOr<v1::RankTestsResponse> RankAt(const Simulation& simulation, int agent,
                                             const std::vector<std::string>& targets) {
  v1::RankTestsRequest request;
  request.mutable_targets()->Add(targets.begin(), targets.end());
  return simulation.CallOne<v1::RankTestsResponse>(*simulation.owner(), agent, request);
}

TEST(Troubleshooting, InformationAgreesWithEnumerationAndSendsNothing) {
  int informative = 0;
  for (int seed = 0; seed < 80 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const int agents = 1 + seed % 4;
    const SectionedNetwork network = RandomSectionedNetwork(agents, 8, random);
    const auto any_at = [&](int agent) -> const Variable& {
      const std::vector<Variable>& variables = network.vendors.models[agent].variables;
      return variables[random() % variables.size()];
    };
    Simulation simulation(network.vendors);
    ASSERT_OK(simulation.Compile());
    Enumeration joint = JointOf(network.whole);
    for (const int observer : {0, agents - 1}) {
      const Variable& seen = any_at(observer);
      ASSERT_OK(simulation.Observe(observer, seen.name, "s0"));
      joint.Observe({.findings = {{IndexIn(seen.name), 0}}, .ends = {1}}, 0);
    }
    ASSERT_OK(simulation.Communicate());
    simulation.intercept = [](const auto&...) {
      ADD_FAILURE() << "a message crossed a link";
      return absl::OkStatus();
    };

    const int agent = random() % agents;
    const std::vector<std::string> names = {any_at(agent).name, any_at(agent).name};
    const auto ranking = RankAt(simulation, agent, names);
    if (std::isinf(joint.LogSum())) {
      EXPECT_THAT(Error(ranking), HasSubstr("the evidence is impossible"));
      continue;
    }
    ASSERT_OK(ranking);
    const VariableId a = IndexIn(names[0]);
    const VariableId b = IndexIn(names[1]);
    EXPECT_NEAR(ranking->target_bits(), JointEntropy(joint, {a, b}), 1e-9);

    std::map<std::string, double> expected;
    for (const Variable& variable : network.vendors.models[agent].variables) {
      const VariableId x = IndexIn(variable.name);
      if (x == a || x == b || JointEntropy(joint, {x}) < 1e-15) continue;
      expected[variable.name] =
          JointEntropy(joint, {x}) + JointEntropy(joint, {a, b}) - JointEntropy(joint, {x, a, b});
    }
    ASSERT_EQ(ranking->tests_size(), expected.size());
    double above = ranking->target_bits();
    for (const v1::RankTestsResponse::Test& test : ranking->tests()) {
      EXPECT_NEAR(test.bits(), expected.at(test.variable()), 1e-9);
      EXPECT_LE(test.bits(), std::exchange(above, test.bits()) + 1e-6);
      informative += test.bits() > 1e-3 ? 1 : 0;
    }
  }
  EXPECT_GT(informative, 30);
}

TEST(Troubleshooting, RefusesNoTargetAndTooMany) {
  Model coins;
  std::vector<std::string> names;
  for (int i = 0; i < 17; ++i) {
    coins.variables.push_back({names.emplace_back(std::to_string(i)), {"h", "t"}, {}, {0.5, 0.5}});
  }
  Vendors vendors;
  vendors.Add("coins", coins);
  const Simulation simulation(vendors);
  ASSERT_OK(simulation.Compile());
  EXPECT_THAT(Error(RankAt(simulation, 0, {})), HasSubstr("at least one target"));
  EXPECT_THAT(Error(RankAt(simulation, 0, names)), HasSubstr("131072 joint states"));
  // A state that the evidence rules out does not count.
  for (int i = 0; i < 12; ++i) ASSERT_OK(simulation.Observe(0, names[i], "h"));
  EXPECT_NEAR(Value(RankAt(simulation, 0, names)).target_bits(), 5, 1e-9);
}

}  // namespace
}  // namespace sepset::testing
