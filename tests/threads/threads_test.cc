// Agents in one process, with a thread for everything that a daemon gives one. These are what the
// `tsan` preset is for; without it they still check that the answers end up exact.
#include <array>
#include <barrier>
#include <cmath>
#include <map>
#include <thread>

#include "agent/base/memory_store.h"
#include "coordinator/fleet/in_process_fleet.h"
#include "sepset/system.h"
#include "tests/agent/random_systems.h"
#include "tests/sensing/sensor_field.h"

namespace sepset::testing {
namespace {

using ::testing::HasSubstr;

constexpr int kAgents = 4;
constexpr int kSeeds = 6;
constexpr int kTurns = 50;

using Job = std::function<void(std::mt19937&)>;

// Repeats each job on a thread of its own. They keep in step, so that quick ones meet slow ones.
void RunTogether(const std::vector<Job>& jobs, int seed) {
  std::barrier next_turn(jobs.size());
  std::vector<std::jthread> threads;
  threads.reserve(jobs.size());
  for (size_t index = 0; index < jobs.size(); ++index) {
    threads.emplace_back([&, index] {
      std::mt19937 random(seed * jobs.size() + index);
      for (int turn = 0; turn < kTurns; ++turn) {
        next_turn.arrive_and_wait();
        jobs[index](random);
      }
    });
  }
}

// The jobs of a system's owners, daemons and coordinator.
class Crowd {
 public:
  explicit Crowd(const Vendors& vendors) : models_(vendors.models), simulation_(vendors) {
    for (int agent = 0; agent < kAgents; ++agent) {
      simulation_.Start(agent, models_[agent], [&](AgentOptions& options) {
        options.live = agent > 0;
        options.store = &stores_[agent];
      });
    }
    EXPECT_OK(simulation_.Compile());
    EXPECT_OK(simulation_.Communicate());
  }

  const Simulation& simulation() const { return simulation_; }
  // The state of each variable that stands observed, by its position in the agent's model.
  const std::map<VariableId, int>& findings(int agent) const { return findings_[agent]; }

  // A compilation makes calls under the last one fail, so only without it must they all succeed.
  void Run(int seed, bool recompile) {
    const auto check = [recompile](const absl::Status& status) {
      if (recompile || status.ok()) return;
      EXPECT_THAT(Error(status), HasSubstr("impossible"));
    };
    std::vector<Job> jobs;
    for (int agent = 0; agent < kAgents; ++agent) {
      Agent* daemon = &simulation_.agent(agent);
      jobs.emplace_back([=, this](auto& random) { ChangeEvidence(agent, random); });
      jobs.emplace_back([=, this](auto&) { check(simulation_.Query(agent).status()); });
      jobs.emplace_back([=](auto&) { check(daemon->PushAndSave(absl::InfiniteFuture())); });
      jobs.emplace_back([=](auto&) { check(daemon->Maintain(absl::InfiniteFuture())); });
    }
    for (const Topology::Link& link : simulation_.system().links) {
      if (!simulation_.system().sensing) break;
      for (const auto& way : {std::pair(link.a, link.b), std::pair(link.b, link.a)}) {
        jobs.emplace_back([way, this](auto&) {
          simulation_.agent(IndexIn(way.first)).Send(way.second, absl::InfiniteFuture());
        });
      }
    }
    jobs.emplace_back([this](auto&) { Inspect(); });
    jobs.emplace_back([this](auto& random) { Speculate(random); });
    if (!simulation_.system().sensing) {
      jobs.emplace_back([=, this](auto& random) {
        check(simulation_.Communicate(/*explain=*/false, random() % kAgents));
      });
    }
    if (recompile) jobs.emplace_back([this](auto&) { EXPECT_OK(simulation_.Compile()); });
    RunTogether(jobs, seed);
  }

 private:
  // Keeps to one finding, so that the evidence is often possible.
  void ChangeEvidence(int agent, std::mt19937& random) {
    const std::vector<Variable>& variables = models_[agent].variables;
    for (const auto& [id, state] : std::exchange(findings_[agent], {})) {
      EXPECT_OK(simulation_.Retract(agent, variables[id].name));
    }
    const VariableId id = variables.size() - 1;
    const std::string& state = variables[id].states[random() % variables[id].states.size()];
    EXPECT_OK(simulation_.Observe(agent, variables[id].name, state));
    findings_[agent][id] = IndexIn(state);
  }

  void Inspect() const {
    EXPECT_OK(DescribeAgents(simulation_, /*structure=*/true));
    EXPECT_OK(simulation_.CallEach<v1::GetStatusResponse>(simulation_.control(),
                                                          Same(v1::GetStatusRequest())));
  }

  // Evidence that changes meanwhile may spoil these, and they say so.
  void Speculate(std::mt19937& random) const {
    const int agent = random() % kAgents;
    v1::RankTestsRequest request;
    request.add_targets(models_[agent].variables[0].name);
    simulation_.CallOne<v1::RankTestsResponse>(*simulation_.owner(), agent, request).IgnoreError();
    if (!simulation_.system().sensing) simulation_.Communicate(/*explain=*/true).IgnoreError();
    simulation_.Query(agent, /*explain=*/true).IgnoreError();
  }

  const std::vector<Model> models_;
  std::array<MemoryStore, kAgents> stores_;
  Simulation simulation_;
  std::array<std::map<VariableId, int>, kAgents> findings_;
};

// Returns whether the evidence is possible.
bool ExpectExact(const absl::StatusOr<v1::QueryResponse>& answer, const Enumeration& joint) {
  if (std::isinf(joint.LogSum())) {
    EXPECT_THAT(Error(answer), HasSubstr("impossible"));
    return false;
  }
  const v1::QueryResponse response = Value(answer);
  EXPECT_TRUE(response.has_log_evidence());
  EXPECT_NEAR(response.log_evidence(), joint.LogSum(), 1e-9);
  for (const v1::Marginal& marginal : response.marginals()) {
    const std::vector<double> expected = joint.Marginal(IndexIn(marginal.variable()));
    for (int i = 0; i < marginal.states_size(); ++i) {
      EXPECT_NEAR(marginal.probabilities(i), expected[IndexIn(marginal.states(i))], 1e-9);
    }
  }
  return true;
}

TEST(Threads, ExactAgentsEndUpExact) {
  int possible = 0;
  for (int seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const SectionedNetwork network = RandomSectionedNetwork(kAgents, 10, random);
    Crowd crowd(network.vendors);
    crowd.Run(seed, /*recompile=*/seed % 2 == 1);
    ASSERT_OK(crowd.simulation().Communicate());

    Cases cases;
    for (int agent = 0; agent < kAgents; ++agent) {
      for (const auto& [id, state] : crowd.findings(agent)) {
        cases.findings.push_back(
            {IndexIn(network.vendors.models[agent].variables[id].name), state});
      }
    }
    cases.EndCase();
    Enumeration joint = JointOf(network.whole);
    joint.Observe(cases, 0);
    for (int agent = 0; agent < kAgents; ++agent) {
      possible += ExpectExact(crowd.simulation().Query(agent), joint);
    }
  }
  EXPECT_GT(possible, 0);
}

TEST(Threads, SensingAgentsEndUpExact) {
  int possible = 0;
  for (int seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Vendors vendors = RandomField(kAgents, {{0, 1}, {1, 2}, {2, 3}, {0, 2}}, random);
    Crowd crowd(vendors);
    crowd.Run(seed, /*recompile=*/seed % 2 == 1);
    ASSERT_OK(crowd.simulation().Communicate());

    SensorField twin(vendors);  // For its referee.
    for (int agent = 0; agent < kAgents; ++agent) {
      for (const auto& [id, state] : crowd.findings(agent)) twin.Read(agent, id, state);
    }
    for (int agent = 0; agent < kAgents; ++agent) {
      possible += ExpectExact(crowd.simulation().Query(agent), twin.Referee(agent, twin.AllData()));
    }
  }
  EXPECT_GT(possible, 0);
}

TEST(Threads, BatchesSideBySideAnswerAsEachDoesAlone) {
  for (const char* file : {EXAMPLES "/circuit/system.yaml", EXAMPLES "/sensor-field/system.yaml"}) {
    SCOPED_TRACE(file);
    const System system = Value(System::Load(file, {.expected_cases = 100}));
    const auto log_evidence = [&](VariableId variable) {
      const VariableInfo& seen = *system.variables()[variable];
      const Query query{.evidence = {{seen.label, seen.states[0]}}, .mpe = true};
      return Value(system.Ask(query)).log_evidence()[0];
    };
    std::vector<Job> jobs(4);
    for (VariableId variable = 0; variable < jobs.size(); ++variable) {
      jobs[variable] = [&, variable, alone = log_evidence(variable)](auto&) {
        EXPECT_EQ(log_evidence(variable), alone);
      };
    }
    RunTogether(jobs, /*seed=*/0);
  }
}

}  // namespace
}  // namespace sepset::testing
