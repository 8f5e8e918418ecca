// Normalised beliefs in random problems, against enumeration.

#include <gtest/gtest.h>

#include <array>

#include "tests/engine/subnet.h"
#include "tests/support/status.h"

namespace sepset::testing {
namespace {

// Marks some as normalised. The engine takes a neighbour's word for that.
Beliefs MarkSome(Beliefs beliefs, Generator& generator) {
  for (std::shared_ptr<const Belief>& belief : beliefs) {
    if (belief == nullptr || generator.Below(3) > 0) continue;
    Belief marked = *belief;
    marked.normalised = true;
    marked.scales.assign(marked.cases, 0);
    belief = std::make_shared<const Belief>(std::move(marked));
  }
  return beliefs;
}

bool MustBeNormalised(const Question& question, int link) {
  for (int other = 0; other < question.incoming.size(); ++other) {
    const std::shared_ptr<const Belief>& belief = question.incoming[other];
    if (other != link && belief != nullptr && belief->normalised) return true;
  }
  return question.normalise;
}

// How often the normalised beliefs of a test met what it is there for.
struct Coverage {
  int inherited = 0;
  int impossible = 0;
  int wide = 0;
  int empty_d_sepsets = 0;
};

void CheckNormalised(const Subnet& subnet, const Engine& engine, const Question& question,
                     const Answer& answer, Coverage& coverage) {
  subnet.Check(question, answer);
  for (const int link : question.outgoing) {
    const Belief& belief = *answer.outgoing[link];
    ASSERT_OK(engine.Validate(link, question.cases->size(), belief));
    ASSERT_EQ(belief.normalised, MustBeNormalised(question, link));
    if (!belief.normalised) continue;
    EXPECT_THAT(belief.scales, ::testing::Each(0));
    coverage.inherited += question.normalise ? 0 : 1;
    coverage.impossible += belief.values.empty() ? 1 : 0;
    coverage.wide += belief.exponents.empty() ? 0 : 1;
    const auto& linkages = subnet.problem.links[link].linkage_tree.cliques;
    coverage.empty_d_sepsets += linkages.empty() || linkages[0].nodes.empty() ? 1 : 0;
  }
}

// Every other question goes to a session, whose tables the one before has left behind.
Coverage CheckRandomQuestions(const Generator::Options& options) {
  Coverage coverage;
  for (int seed = 0; seed < 45 && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    Generator generator(seed, options);
    const Subnet subnet = generator.NewSubnet();
    const std::unique_ptr<Engine> engine = subnet.Compile(
        {.max_sparse_density = std::array{-1.0, 0.6, 1.0}[seed % 3], .max_lanes = 1 << seed % 5});
    const std::unique_ptr<Engine::Session> session = engine->NewSession();
    for (int round = 0; round < 8; ++round) {
      const bool live = round % 2 == 0;
      const Cases cases = generator.NewCases(subnet.problem, live ? 1 : 1 + generator.Below(19));
      const Beliefs incoming =
          MarkSome(generator.NewBeliefs(subnet.problem, cases.size()), generator);
      Question question =
          subnet.Everything(cases, incoming, round % 4 < 2 ? Semiring::kSum : Semiring::kMax);
      question.normalise = generator.Below(2) == 0;
      for (int repeat = 0; repeat < (live ? 2 : 1); ++repeat) {
        const Answer answer = live ? session->Evaluate(question) : engine->Evaluate(question);
        CheckNormalised(subnet, *engine, question, answer, coverage);
        question.normalise = !question.normalise;
      }
    }
  }
  return coverage;
}

TEST(Normalising, HappensWhenAskedOrInherited) {
  const Coverage coverage = CheckRandomQuestions({.variables = 5, .links = 3, .zeros = 0.2});
  EXPECT_GT(coverage.inherited, 20);
  EXPECT_GT(coverage.impossible, 20);
  EXPECT_GT(coverage.empty_d_sepsets, 20);
}

TEST(Normalising, KeepsEntriesBeyondTheRangeOfDoubles) {
  const Coverage coverage =
      CheckRandomQuestions({.variables = 5, .links = 2, .zeros = 0.1, .max_exponent = 300});
  EXPECT_GT(coverage.wide, 20);
}

// Variable 0 is shared, and variable 1 is not related to it.
TEST(Normalising, HidesEvidenceThatSaysNothingOfTheLink) {
  Subnet subnet({2, 2});
  subnet.AddFactor({0}, {0.25, 0.75});
  subnet.AddFactor({1}, {0.125, 0.875});
  subnet.Connect({{0}});
  const std::unique_ptr<Engine> engine = subnet.Compile();
  const auto belief_given = [&](int state, bool normalise) {
    const Cases cases = CaseOf({{1, state}});
    return *engine->Evaluate({.cases = &cases, .outgoing = {0}, .normalise = normalise})
                .outgoing[0];
  };
  EXPECT_NE(belief_given(0, false), belief_given(1, false));
  EXPECT_EQ(belief_given(0, true), belief_given(1, true));
}

}  // namespace
}  // namespace sepset::testing
