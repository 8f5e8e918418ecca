// The public calls of the library, held against enumeration.
#include "sepset/system.h"

#include <random>

#include "common/model/network.h"
#include "common/topology/system.h"
#include "sepset/session.h"
#include "tests/agent/random_systems.h"

namespace sepset::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Network Pump() {
  return {{{"flow", {"low", "high"}, {"worn"}, {0.1, 0.9, 0.8, 0.2}},
           {"worn", {"no", "yes"}, {}, {0.9, 0.1}},
           {"alarm", {"0", "1"}, {"flow"}, {0, 1, 1, 0}}}};
}

double Worn(const absl::StatusOr<Results>& results, size_t index = 0) {
  return Value(Value(results).Posterior("worn", index))[1];
}

System SystemOf(const Vendors& vendors) {
  std::map<std::string, Network> networks;
  for (size_t agent = 0; agent < vendors.models.size(); ++agent) {
    networks[vendors.system.agents[agent].name] = ToNetwork(vendors.models[agent]);
  }
  return Value(System::Create(vendors.system, networks, {.expected_cases = 100}));
}

// Adds an observation of about every fourth variable, some of them likelihoods.
Evidence RandomEvidence(const Model& whole, Enumeration& joint, std::mt19937& random) {
  Evidence evidence;
  for (VariableId id = 0; id < whole.variables.size(); ++id) {
    if (random() % 4 > 0) continue;
    const Variable& variable = whole.variables[id];
    std::vector<double> weights(variable.states.size());
    if (random() % 2 == 0) {
      const int state = random() % weights.size();
      weights[state] = 1;
      evidence.push_back({variable.name, variable.states[state]});
    } else {
      for (double& weight : weights) weight = 1 + random() % 5;
      evidence.push_back({variable.name, "", weights, variable.states});
    }
    joint.Multiply({&id, 1}, weights);
  }
  return evidence;
}

TEST(Library, AnswersAsEnumerationDoesInTheOrderAsked) {
  int possible = 0;
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const SectionedNetwork network = RandomSectionedNetwork(1 + seed % 4, 8, random);
    Enumeration joint = JointOf(network.whole);
    Query query{.evidence = RandomEvidence(network.whole, joint, random), .mpe = true};
    for (const Variable& variable : network.whole.variables)
      query.variables.push_back(variable.name);
    std::ranges::shuffle(query.variables, random);

    const absl::StatusOr<Results> results = SystemOf(network.vendors).Ask(query);
    if (std::isinf(joint.LogSum())) {
      EXPECT_THAT(Error(results), HasSubstr("impossible"));
      continue;
    }
    ++possible;
    ASSERT_OK(results);
    EXPECT_NEAR(results->log_evidence()[0], joint.LogSum(), 1e-10);
    std::vector<int> explanation(query.variables.size());
    for (size_t i = 0; i < query.variables.size(); ++i) {
      const VariableInfo& variable = *results->variables()[i];
      ASSERT_EQ(variable.label, query.variables[i]);
      const std::vector<double> expected = joint.Marginal(IndexIn(variable.name));
      const std::span<const double> found = Value(results->Posterior(variable.name));
      for (size_t state = 0; state < found.size(); ++state) {
        EXPECT_NEAR(found[state], expected[IndexIn(variable.states[state])], 1e-11);
      }
      explanation[IndexIn(variable.name)] = IndexIn(variable.states[results->mpe()[i]]);
    }
    EXPECT_NEAR(joint.LogAt(explanation), joint.LogMax(), 1e-10);
  }
  EXPECT_GT(possible, 30);
}

TEST(Library, SamplesFollowTheJointPosterior) {
  constexpr size_t kCases = 4000;
  for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const SectionedNetwork network = RandomSectionedNetwork(1 + seed % 4, 7, random);
    Enumeration joint = JointOf(network.whole);
    Query query{.evidence =
                    seed % 5 == 0 ? Evidence() : RandomEvidence(network.whole, joint, random)};
    for (const Variable& variable : network.whole.variables)
      query.variables.push_back(variable.name);
    const System system = SystemOf(network.vendors);
    const absl::StatusOr<CaseTable> sample = system.Sample(kCases, seed, query);
    ASSERT_EQ(sample.ok(), !std::isinf(joint.LogSum())) << sample.status();
    if (!sample.ok()) continue;
    EXPECT_EQ(Value(system.Sample(kCases, seed, query)).columns.back().codes,
              sample->columns.back().codes);

    const auto state = [&](VariableId id, size_t row) {
      return IndexIn(sample->columns[id].values[sample->columns[id].codes[row]]);
    };
    for (VariableId b = 1; b < 7; ++b) {
      const VariableId a = random() % b;
      const std::vector<long double> weights = joint.SumOnto(std::array{a, b});
      std::vector<double> counts(weights.size());
      const size_t width = network.whole.variables[b].states.size();
      for (size_t row = 0; row < kCases; ++row) ++counts[state(a, row) * width + state(b, row)];
      for (size_t cell = 0; cell < counts.size(); ++cell) {
        const double p = weights[cell] / std::exp(joint.LogSum());
        // Five standard deviations, and nothing at all where the probability is zero.
        EXPECT_NEAR(counts[cell], kCases * p, p == 0 ? 0 : 5 * std::sqrt(kCases * p) + 2);
      }
    }
  }
}

TEST(Library, ABatchMarksItsImpossibleCases) {
  const System pump = Value(System::Create(Pump()));
  CaseTable table{.cases = 3000, .columns = {{"FLOW", {"low", "NA"}}, {"alarm", {"1.0", "false"}}}};
  for (size_t row = 0; row < table.cases; ++row) {
    table.columns[0].codes.push_back(row % 3 == 1 ? 1 : 0);
    table.columns[1].codes.push_back(row % 3 - 1);
  }
  const Results results = Value(pump.Run(table, {.mpe = true}));
  for (size_t row = 0; row < table.cases; row += 3) {
    ASSERT_NEAR(Worn(results, row), 0.08 / 0.17, 1e-12);
    ASSERT_NEAR(Worn(results, row + 1), 0.08 / 0.17, 1e-12);
    ASSERT_TRUE(std::isnan(Worn(results, row + 2)) && std::isinf(results.log_evidence()[row + 2]));
    ASSERT_EQ(results.mpe()[3 * (row + 2)], -1);
  }
  EXPECT_NEAR(Worn(pump.Run({2, {{"flow", {"low", "?"}}}}, {}), 1), 0.1, 1e-12);
  EXPECT_EQ(Value(pump.Run({}, {})).cases(), 0);
}

TEST(Library, FaultyInputIsNamed) {
  const System pump = Value(System::Create(Pump()));
  EXPECT_THAT(Error(pump.Ask({.variables = {"wron"}})), HasSubstr("did you mean \"worn\""));
  EXPECT_THAT(Error(pump.Ask({.evidence = {{"flow", "", {1, 2, 3}}}})), HasSubstr("has 2 states"));
  EXPECT_THAT(Error(pump.Run({2, {{"flow", {"low"}}}}, {})), HasSubstr("1 value for 2 cases"));
  EXPECT_THAT(Error(pump.Run({1, {{"flow", {"low"}, {1}}}}, {})), HasSubstr("beyond its values"));
  EXPECT_THAT(Error(Value(pump.Ask({.variables = {"flow"}})).Posterior("worn")),
              HasSubstr("did not ask"));
  EXPECT_THAT(Error(Value(pump.Ask({})).Posterior("worn", 1)), HasSubstr("no case 1"));

  Network network = Pump();
  network.variables[1].table = {0.5, 0.1};
  EXPECT_THAT(Error(System::Create(network)), HasSubstr("sums to 0.6"));
  network.variables[1].table = {1};
  EXPECT_THAT(Error(System::Create(network)), HasSubstr("worn"));
  network.variables[1] = {"worn", {"no", "yes"}, {"flow"}, {1, 0, 0, 1}};
  EXPECT_THAT(Error(System::Create(network)), HasSubstr("directed cycle"));

  const Topology topology{.agents = {{"a"}, {"b"}}, .links = {{"a", "c", {"flow"}}}};
  EXPECT_THAT(Error(System::Create(topology, {{"a", Pump()}})), HasSubstr("\"b\" has no model"));
  EXPECT_THAT(Error(System::Create(topology, {{"a", Pump()}, {"b", Pump()}})),
              ::testing::StartsWith("there is no agent \"c\""));
}

TEST(Library, ATopologyIsWrittenWhole) {
  const Topology exact = Value(ParseSystem(R"({agents: {a: {model: /a}, b: {model: /b}},
      links: [{between: [a, b], shared: ["null", "x\ty"]}], owners: {"null": b, a/z: a}})"));
  const Topology field = Value(ParseSystem(R"({agents: {a: {model: /a}, b: {model: /b}},
      links: [{between: [a, b]}], sensing: {events: [e, f], forward: fixed, send: {threshold: 0.1},
      agents: {a: {decides: [], listens: [a], passes: {b: []}, send: {bytes_per_second: 9}}}}})"));
  for (const Topology& topology : {exact, field})
    EXPECT_EQ(Value(ParseSystem(ToJson(topology))), topology);
}

TEST(Library, SessionsKeepTheirOwnEvidence) {
  const System pump = Value(System::Create(Pump()));
  Session session(pump);
  ASSERT_OK(session.Observe({{"flow", "high"}}));
  ASSERT_OK(session.Observe({{"FLOW", "low"}}));
  EXPECT_NEAR(Worn(session.Ask()), 0.08 / 0.17, 1e-12);
  EXPECT_NEAR(Worn(Session(pump).Ask()), 0.1, 1e-12);
  EXPECT_THAT(Error(session.Ask({.evidence = {{"alarm", "0"}}})), HasSubstr("impossible"));

  EXPECT_FALSE(session.Observe({{"flow", "high"}, {"worn", "maybe"}}).ok());
  EXPECT_NEAR(Worn(session.Ask()), 0.08 / 0.17, 1e-12);
  ASSERT_OK(session.Observe({{.variable = "flow", .likelihood = {2, 1}}}));
  EXPECT_NEAR(Worn(session.Ask()), 0.18 / 1.17, 1e-12);
  ASSERT_OK(session.Retract("flow"));
  EXPECT_TRUE(session.evidence().empty());
}

TEST(Library, AStoppedCallLeavesTheSystemWorking) {
  for (const char* file : {EXAMPLES "/circuit/system.yaml", EXAMPLES "/sensor-field/system.yaml"}) {
    std::stop_source source;
    const System system =
        Value(System::Load(file, {.expected_cases = 1, .stop = source.get_token()}));
    const Results before = Value(system.Ask({}));
    source.request_stop();
    const Query stopped{.stop = source.get_token()};
    EXPECT_TRUE(absl::IsCancelled(system.Ask(stopped).status()));
    EXPECT_TRUE(absl::IsCancelled(system.Run({.cases = 100}, stopped).status()));
    EXPECT_TRUE(absl::IsCancelled(system.Sample(1, 0, stopped).status()));
    EXPECT_TRUE(absl::IsCancelled(System::Load(file, {.stop = source.get_token()}).status()));
    EXPECT_TRUE(std::ranges::equal(Value(system.Ask({})).marginals(), before.marginals()));
  }
}

TEST(Library, EachStationReportsTheEventsThatItDecides) {
  const System field = Value(System::Load(EXAMPLES "/sensor-field/system.yaml"));
  const Results results =
      Value(field.Ask({.variables = {"fire"}, .evidence = {{"east/fire", "yes"}}}));
  EXPECT_THAT(Error(results.Posterior("fire")), HasSubstr("several agents decide"));
  const std::span<const double> west = Value(results.Posterior("WEST/fire"));
  EXPECT_THAT(std::vector(west.begin(), west.end()),
              ElementsAre(DoubleNear(0, 1e-12), DoubleNear(1, 1e-12)));
  EXPECT_EQ(results.interpretations().size(), 4);
}

}  // namespace
}  // namespace sepset::testing
