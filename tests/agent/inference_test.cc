#include <cmath>
#include <map>

#include "library/batcher.h"
#include "sepset/v1/peer.pb.h"
#include "tests/agent/random_systems.h"
#include "tests/support/enumeration.h"

namespace sepset::testing {
namespace {

constexpr double kTolerance = 1e-9;

// Plays every vendor, and remembers what each has entered as weights in the whole network's order.
class Observers {
 public:
  Observers(const SectionedNetwork& network, const Simulation& simulation)
      : network_(network), simulation_(simulation), prior_(JointOf(network.whole)) {}

  // Observes, weighs or retracts something at one agent.
  void Act(int agent, std::mt19937& random) {
    const std::vector<Variable>& variables = network_.vendors.models[agent].variables;
    const Variable& variable = variables[random() % variables.size()];
    const std::pair key(agent, IndexIn(variable.name));
    if (entered_.contains(key) && random() % 4 > 0) {
      entered_.erase(key);
      ASSERT_OK(simulation_.Retract(agent, variable.name));
      return;
    }
    std::vector<double>& weights = entered_[key] = std::vector<double>(variable.states.size());
    if (random() % 3 > 0) {
      const std::string& state = variable.states[random() % weights.size()];
      weights[IndexIn(state)] = 1;
      ASSERT_OK(simulation_.Observe(agent, variable.name, state));
      return;
    }
    v1::ObserveRequest request;
    v1::Observation& observation = *request.add_observations();
    observation.set_variable(variable.name);
    for (const std::string& state : variable.states) {
      observation.mutable_likelihood()->add_weights(weights[IndexIn(state)] = 1 + random() % 9);
    }
    ASSERT_OK(simulation_.CallOne<v1::ObserveResponse>(*simulation_.owner(), agent, request));
  }

  Enumeration Posterior() const {
    Enumeration joint = prior_;
    for (const auto& [key, weights] : entered_) joint.Multiply({&key.second, 1}, weights);
    return joint;
  }

 private:
  const SectionedNetwork& network_;
  const Simulation& simulation_;
  const Enumeration prior_;
  std::map<std::pair<int, VariableId>, std::vector<double>> entered_;
};

void ExpectAnswer(const absl::StatusOr<v1::QueryResponse>& answer, const Enumeration& joint) {
  if (std::isinf(joint.LogSum())) {
    EXPECT_THAT(Error(answer), ::testing::HasSubstr("the evidence is impossible"));
    return;
  }
  ASSERT_OK(answer);
  EXPECT_NEAR(answer->log_evidence(), joint.LogSum(), kTolerance);
  for (const v1::Marginal& marginal : answer->marginals()) {
    const std::vector<double> expected = joint.Marginal(IndexIn(marginal.variable()));
    for (int i = 0; i < marginal.states_size(); ++i) {
      EXPECT_NEAR(marginal.probabilities(i), expected[IndexIn(marginal.states(i))], kTolerance);
    }
  }
}

void ExpectOneBestExplanation(const Simulation& simulation, const Enumeration& joint, int size) {
  std::vector<int> states(size, -1);
  for (int agent = 0; agent < simulation.size(); ++agent) {
    const v1::Explanation explanation = Value(simulation.Query(agent, true)).explanation();
    EXPECT_NEAR(explanation.log_probability(), joint.LogMax(), kTolerance);
    for (const v1::Assignment& assignment : explanation.assignments()) {
      const int state = IndexIn(assignment.state());
      const int earlier = std::exchange(states[IndexIn(assignment.variable())], state);
      EXPECT_THAT(earlier, ::testing::AnyOf(-1, state));
    }
  }
  EXPECT_NEAR(joint.LogAt(states), joint.LogMax(), kTolerance);
}

TEST(Inference, AgreesWithEnumerationThroughObservationsAndRetractions) {
  int impossible = 0;
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    std::mt19937 random(seed);
    const int agents = 1 + seed % 5;
    const SectionedNetwork network = RandomSectionedNetwork(agents, 8, random);
    const Simulation simulation(network.vendors);
    ASSERT_OK(simulation.Compile({.method = seed % 2 ? v1::METHOD_PUBLISHED : v1::METHOD_MINIMAL},
                                 random() % agents));
    Observers observers(network, simulation);
    for (int step = 0; step < 10; ++step) {
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      ASSERT_OK(simulation.Communicate(/*explain=*/true, random() % agents));
      const Enumeration joint = observers.Posterior();
      for (int agent = 0; agent < agents; ++agent) ExpectAnswer(simulation.Query(agent), joint);
      if (std::isinf(joint.LogSum())) {
        ++impossible;
      } else {
        ExpectOneBestExplanation(simulation, joint, 8);
      }

      // An agent's own evidence counts at once, without a communication.
      const int agent = random() % agents;
      observers.Act(agent, random);
      ExpectAnswer(simulation.Query(agent), observers.Posterior());
    }
  }
  EXPECT_GT(impossible, 20);
}

TEST(Inference, AnswersAndTakesEvidenceDuringACommunication) {
  for (int seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const SectionedNetwork network = RandomSectionedNetwork(4, 8, random);
    Simulation simulation(network.vendors);
    ASSERT_OK(simulation.Compile());
    Observers observers(network, simulation);
    simulation.intercept = [&](const std::string& from, const Call&, const auto& deliver) {
      const int caller = from.back() - '0';
      observers.Act(caller, random);
      EXPECT_THAT(Error(simulation.Query(caller)),
                  ::testing::AnyOf("", ::testing::HasSubstr("impossible")));
      return deliver();
    };
    ASSERT_OK(simulation.Communicate());
    simulation.intercept = nullptr;
    ASSERT_OK(simulation.Communicate());
    for (int agent = 0; agent < 4; ++agent) {
      ExpectAnswer(simulation.Query(agent), observers.Posterior());
    }
  }
}

TEST(Inference, RecomputesAndResendsOnlyWhatChanged) {
  std::mt19937 random(3);
  const SectionedNetwork network = RandomSectionedNetwork(5, 30, random);
  Simulation simulation(network.vendors);
  ASSERT_OK(simulation.Compile());
  int beliefs = 0;
  simulation.intercept = [&](const std::string&, const Call& call, const auto& deliver) {
    absl::Status status = deliver();
    if (const auto* sent = dynamic_cast<const v1::DistributeBeliefRequest*>(call.request)) {
      beliefs += sent->report().has_belief();
    } else {
      beliefs += static_cast<v1::CollectBeliefResponse*>(call.response)->report().has_belief();
    }
    return status;
  };
  int64_t tables_so_far = 0;
  // The tables computed and the beliefs sent.
  const auto communicate = [&] {
    EXPECT_OK(simulation.Communicate());
    int64_t tables = 0;
    for (const auto& agent : Value(DescribeAgents(simulation))) tables += agent.tables_computed();
    return std::pair(tables - std::exchange(tables_so_far, tables), std::exchange(beliefs, 0));
  };

  const auto first = communicate();
  EXPECT_EQ(first.second, 8);
  EXPECT_EQ(communicate(), std::pair(int64_t{0}, 0));
  ASSERT_OK(simulation.Observe(4, network.vendors.models[4].variables[0].name, "s0"));
  const auto after_one_change = communicate();
  EXPECT_GT(after_one_change.first, 0);
  EXPECT_LT(after_one_change.first, first.first);
  EXPECT_LE(after_one_change.second, 4);
}

TEST(Inference, AnswersBatchesApartFromTheLiveEvidence) {
  for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const SectionedNetwork network = RandomSectionedNetwork(1 + seed % 4, 8, random);
    const Simulation simulation(network.vendors);
    ASSERT_OK(simulation.Compile());
    Observers observers(network, simulation);
    observers.Act(0, random);
    ASSERT_OK(simulation.Communicate());

    const System system = SystemOver(simulation);
    const Catalogue& catalogue = system.impl().catalogue();
    Cases named;
    Cases numbered;
    for (int index = 0; index < 1 + seed; ++index) {
      for (VariableId id = 0; id < 8; ++id) {
        if (random() % 4 > 0) continue;
        const int state = random() % network.whole.variables[id].states.size();
        numbered.findings.push_back({id, state});
        named.findings.push_back(
            Value(catalogue.vocabulary().ParseFinding(fmt::format("v{}=s{}", id, state))));
      }
      named.EndCase();
      numbered.EndCase();
    }
    const Catalogue::Copies all = Value(catalogue.Select({.layout = Query::Layout::kEveryCopy}));
    const Results answers = Value(Batcher(system.impl(), all, {}, /*mpe=*/true, {}).Answer(named));

    const Enumeration prior = JointOf(network.whole);
    for (int index = 0; index < answers.cases(); ++index) {
      Enumeration joint = prior;
      joint.Observe(numbered, index);
      ASSERT_EQ(std::isinf(answers.log_evidence()[index]), std::isinf(joint.LogSum()));
      if (std::isinf(joint.LogSum())) continue;
      EXPECT_NEAR(answers.log_evidence()[index], joint.LogSum(), kTolerance);
      EXPECT_NEAR(answers.mpe_log_probability()[index], joint.LogMax(), kTolerance);
      const double* probability =
          &answers.marginals()[answers.marginals().size() / answers.cases() * index];
      for (int agent = 0; agent < simulation.size(); ++agent) {
        for (const Variable& variable : network.vendors.models[agent].variables) {
          const std::vector<double> expected = joint.Marginal(IndexIn(variable.name));
          for (const std::string& state : variable.states) {
            EXPECT_NEAR(*probability++, expected[IndexIn(state)], kTolerance);
          }
        }
      }
    }
    ExpectAnswer(simulation.Query(simulation.size() - 1), observers.Posterior());
  }
}

// Each agent's readings favour one state by 1e900, and together they cancel.
TEST(Inference, CarriesOddsBeyondTheRangeOfDoublesOverALink) {
  Vendors vendors;
  for (const std::string agent : {"left", "right"}) {
    const double prior = agent == "left" ? 0.25 : 0.5;
    Model model{.variables = {{"cause", {"yes", "no"}, {}, {prior, 1 - prior}}}};
    for (int i = 0; i < 300; ++i) {
      model.variables.push_back(
          {agent + std::to_string(i), {"yes", "no"}, {0}, {0.999, 0.001, 0.001, 0.999}});
    }
    vendors.Add(agent, model);
  }
  vendors.Link(0, 1);
  const Simulation simulation(vendors);
  ASSERT_OK(simulation.Compile());
  for (int i = 0; i < 300; ++i) {
    ASSERT_OK(simulation.Observe(0, "left" + std::to_string(i), "yes"));
    ASSERT_OK(simulation.Observe(1, "right" + std::to_string(i), "no"));
  }
  ASSERT_OK(simulation.Communicate());
  for (int agent = 0; agent < 2; ++agent) {
    const v1::QueryResponse answer = Value(simulation.Query(agent));
    EXPECT_NEAR(answer.marginals(0).probabilities(0), 0.25, kTolerance);
    EXPECT_NEAR(answer.log_evidence(), 300 * std::log(0.999 * 0.001), kTolerance);
  }
}

}  // namespace
}  // namespace sepset::testing
