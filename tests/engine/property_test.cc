// Random problems, against enumeration.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <thread>

#include "common/engine/kernels.h"
#include "common/engine/tiles.h"
#include "tests/engine/subnet.h"
#include "tests/support/status.h"

namespace sepset::testing {
namespace {

// Goes through every number of lanes, with nodes that are all dense, all sparse or mixed.
inference::Tuning TuningFor(int seed) {
  return {.max_sparse_density = std::array{-1.0, 0.6, 1.0}[seed % 3], .max_lanes = 1 << seed % 5};
}

void CheckBatches(int seeds, int max_cases, const Generator::Options& options) {
  for (int seed = 0; seed < seeds && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    Generator generator(seed, options);
    Subnet subnet = generator.NewSubnet();
    if (seed % 7 == 0) subnet.problem.expected_cases = 1;
    const std::unique_ptr<Engine> engine = subnet.Compile(TuningFor(seed));
    // The second question of each kind meets the tables that the first left behind.
    for (const Semiring semiring : {Semiring::kSum, Semiring::kSum, Semiring::kMax}) {
      const Cases cases = generator.NewCases(subnet.problem, 1 + generator.Below(max_cases));
      const Beliefs incoming = generator.NewBeliefs(subnet.problem, cases.size());
      const Question question = subnet.Everything(cases, incoming, semiring);
      const Answer answer = engine->Evaluate(question);
      for (int link = 0; link < options.links; ++link) {
        ASSERT_OK(engine->Validate(link, cases.size(), *answer.outgoing[link]));
      }
      subnet.Check(question, answer);
    }
  }
}

TEST(Batches, WithoutLinks) { CheckBatches(60, 20, {}); }
TEST(Batches, WithZeros) { CheckBatches(60, 20, {.zeros = 0.35}); }
TEST(Batches, WithLinks) { CheckBatches(90, 20, {.variables = 6, .links = 3, .zeros = 0.15}); }
TEST(Batches, WithManyLinks) { CheckBatches(15, 3, {.variables = 5, .links = 12}); }

TEST(Batches, WithCliquesOfManyBlocks) {
  CheckBatches(30, 2, {.variables = 8, .max_states = 5, .max_scope = 6, .zeros = 0.3});
}

TEST(Batches, WithNumbersBeyondTheRangeOfDoubles) {
  CheckBatches(90, 11, {.variables = 5, .links = 2, .zeros = 0.1, .max_exponent = 300});
}

// The terms of a product of three tables, each of which has lost a few entries.
inference::Program SparseProduct(const inference::Domain& domain,
                                 std::span<const std::span<const VariableId>> tables,
                                 Generator& generator) {
  std::array<std::vector<bool>, 3> live;
  for (int i = 0; i < 3; ++i) {
    live[i].assign(domain.Entries(tables[i]), true);
    for (int lost = generator.Below(4); lost > 0; --lost) {
      live[i][generator.Below(live[i].size())] = false;
    }
  }
  const std::vector<uint32_t> all = domain.Offsets(inference::Scope{0, 1, 2, 3, 4, 5}, tables);
  std::vector<uint32_t> entries;
  for (auto term = all.begin(); term != all.end(); term += 3) {
    if (live[0][term[0]] && live[1][term[1]] && live[2][term[2]]) {
      entries.insert(entries.end(), term, term + 3);
    }
  }
  inference::Program program = inference::SparseProgram(entries, 3, 0, live[0].size(), nullptr);
  program.tiles = FindTiles(program);
  return program;
}

// The plain kernel and the tiled one are given the same step, whole and in parts. Small integers
// make the sums exact. Returns whether tiles were found in a sparse step.
bool CheckMatrixProducts(int seed, bool sparse) {
  using inference::Scope;
  Generator generator(seed, {});
  std::vector<int> state_counts(6);
  std::array<Scope, 3> scopes;
  for (VariableId variable = 0; variable < state_counts.size(); ++variable) {
    state_counts[variable] = 2 + generator.Below(5);
    const int holders = 1 + generator.Below(7);
    for (int i = 0; i < 3; ++i) {
      if ((holders >> i & 1) != 0) scopes[i].push_back(variable);
    }
  }
  const inference::Domain domain(state_counts);
  const std::array<std::span<const VariableId>, 3> tables = {scopes[0], scopes[1], scopes[2]};
  const inference::Program program =
      sparse ? SparseProduct(domain, tables, generator)
             : DenseProgram(domain, {0, 1, 2, 3, 4, 5}, tables, nullptr);
  const int lanes = 1 << seed % 5;
  std::array<std::vector<double>, 3> values;
  for (int i = 0; i < 3; ++i) {
    values[i].resize(domain.Entries(scopes[i]) * lanes);
    std::ranges::generate(values[i], [&] { return generator.Below(9); });
  }
  const auto kernels =
      inference::KernelsFor<double>(lanes, seed % 2 == 0 ? Semiring::kSum : Semiring::kMax);
  std::vector<double> expected = values[0];
  std::vector<double> expected_maxima(lanes), maxima(lanes), part_maxima(lanes);
  inference::Kernels<double>::Call call{.program = &program,
                                        .inputs = {values[1].data(), values[2].data()},
                                        .output = expected.data()};
  kernels.contract[2][0](call, expected_maxima.data());
  call.output = values[0].data();
  for (call.parts = 1 + seed % 3; call.part < call.parts; ++call.part) {
    kernels.Run(call, part_maxima.data());
    for (int i = 0; i < lanes; ++i) maxima[i] = std::max(maxima[i], part_maxima[i]);
  }
  EXPECT_EQ(values[0], expected) << "seed " << seed;
  EXPECT_EQ(maxima, expected_maxima) << "seed " << seed;
  return program.tiles != nullptr;
}

TEST(Batches, OnEveryInstructionSet) {
  std::vector<inference::InstructionSet>& sets = inference::InstructionSets();
  for (size_t turn = 0; turn < sets.size(); ++turn) {
    SCOPED_TRACE(sets.front().target);
    CheckBatches(15, 20, {.variables = 5, .links = 2, .zeros = 0.2});
    CheckBatches(5, 20, {.variables = 4, .links = 1, .max_exponent = 200});
    for (int seed = 0; seed < 200; ++seed) CheckMatrixProducts(seed, /*sparse=*/false);
    int tiled = 0;
    for (int seed = 0; seed < 100; ++seed) tiled += CheckMatrixProducts(seed, /*sparse=*/true);
    EXPECT_GE(tiled, 20);
    std::ranges::rotate(sets, sets.begin() + 1);
  }
}

TEST(Batches, GiveTheSameBitsWhateverTheLanesOrThreads) {
  for (int seed = 0; seed < 20; ++seed) {
    Generator generator(seed, {.variables = 12, .links = 2, .zeros = 0.1, .max_exponent = 40});
    const Subnet subnet = generator.NewSubnet();
    const Cases cases = generator.NewCases(subnet.problem, 37);
    const Beliefs incoming = generator.NewBeliefs(subnet.problem, cases.size());
    const Question question = subnet.Everything(cases, incoming);
    const Answer expected = subnet.Compile({.max_lanes = 1})->Evaluate(question);
    const std::unique_ptr<Engine> engine = subnet.Compile();
    std::vector<Answer> answers(3);
    std::vector<std::thread> threads;
    threads.reserve(answers.size());
    for (Answer& answer : answers)
      threads.emplace_back([&] { answer = engine->Evaluate(question); });
    for (std::thread& thread : threads) thread.join();
    for (const Answer& answer : answers) {
      EXPECT_EQ(answer.marginals, expected.marginals) << "seed " << seed;
      EXPECT_EQ(answer.log_probabilities, expected.log_probabilities) << "seed " << seed;
      EXPECT_EQ(*answer.outgoing[0], *expected.outgoing[0]) << "seed " << seed;
    }
  }
}

// Findings, likelihoods and beliefs come and go, between questions that ask for different things.
void CheckSessions(const Generator::Options& options) {
  for (int seed = 0; seed < 40 && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    Generator generator(seed, options);
    const Subnet subnet = generator.NewSubnet();
    const std::unique_ptr<Engine> engine = subnet.Compile(TuningFor(seed));
    const std::unique_ptr<Engine::Session> session = engine->NewSession();
    Cases cases = CaseOf({});
    Beliefs incoming(options.links);
    for (int round = 0; round < 20; ++round) {
      const int link = generator.Below(options.links);
      if (generator.Below(2) == 0) cases = generator.NewCases(subnet.problem, 1);
      if (generator.Below(2) == 0) incoming[link] = generator.NewBeliefs(subnet.problem, 1)[link];
      Question question =
          subnet.Everything(cases, incoming, round % 7 == 3 ? Semiring::kMax : Semiring::kSum);
      if (question.semiring == Semiring::kSum && generator.Below(3) > 0) {
        question.outgoing.assign(generator.Below(2), generator.Below(options.links));
        question.variables =
            question.variables.subspan(generator.Below(options.variables), generator.Below(2));
        question.log_probability = false;
      }
      const Answer answer = session->Evaluate(question);
      subnet.Check(question, answer);
      const int64_t steps = session->steps_run();
      EXPECT_EQ(session->Evaluate(question).outgoing, answer.outgoing);
      EXPECT_EQ(session->steps_run(), steps);
    }
  }
}

TEST(Sessions, FollowEveryChange) { CheckSessions({.variables = 6, .links = 3, .zeros = 0.15}); }

TEST(Sessions, MoveInAndOutOfTheRangeOfDoubles) {
  CheckSessions({.variables = 5, .links = 2, .zeros = 0.1, .max_exponent = 150});
}

}  // namespace
}  // namespace sepset::testing
