#include "common/engine/engine.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <stop_token>
#include <thread>

#include "tests/engine/subnet.h"
#include "tests/support/status.h"

namespace sepset::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
const Beliefs kNoBeliefs;

// Variable 0 is a cause, and each other variable a sensor that is wrong once in 1,001 readings.
Subnet Sensors(int sensors, bool has_prior, int links) {
  Subnet subnet(std::vector<int>(sensors + 1, 2));
  if (has_prior) subnet.AddFactor({0}, {0.3, 0.7});
  for (int sensor = 1; sensor <= sensors; ++sensor) {
    subnet.AddFactor({0, sensor}, {1000 / 1001.0, 1 / 1001.0, 1 / 1001.0, 1000 / 1001.0});
  }
  subnet.Connect(std::vector<std::vector<VariableId>>(links, {0}));
  return subnet;
}

// The first `zeros` sensors read 0, and the next `ones` read 1.
Cases Readings(int zeros, int ones) {
  std::vector<Finding> findings;
  for (int sensor = 1; sensor <= zeros + ones; ++sensor) {
    findings.push_back({sensor, sensor <= zeros ? 0 : 1});
  }
  return CaseOf(findings);
}

void ExpectReadingsCancel(const Answer& answer, int pairs) {
  EXPECT_NEAR(answer.marginals[0], 0.3, 1e-11);
  EXPECT_NEAR(answer.log_probabilities[0], pairs * std::log(1000 / 1001.0 / 1001.0), 1e-9);
}

Subnet Chain(int length, const std::vector<std::vector<VariableId>>& d_sepsets = {}) {
  Subnet subnet(std::vector<int>(length, 2));
  subnet.AddFactor({0}, {0.5, 0.5});
  for (int i = 1; i < length; ++i) subnet.AddFactor({i - 1, i}, {0.9, 0.1, 0.1, 0.9});
  subnet.Connect(d_sepsets);
  return subnet;
}

// A factor on every pair of variables makes one clique of them all.
Subnet Complete(int size, double coupling) {
  Subnet subnet(std::vector<int>(size, 2));
  for (int a = 0; a < size; ++a) {
    for (int b = 0; b < a; ++b) subnet.AddFactor({a, b}, {1, 1, 1, coupling});
  }
  return subnet;
}

TEST(Range, ReadingsCancelOnOneAgent) {
  const Subnet subnet = Sensors(1200, true, 0);
  const Cases cases = Readings(600, 600);
  ExpectReadingsCancel(subnet.Compile()->Evaluate(subnet.Everything(cases, kNoBeliefs)), 600);
}

TEST(Range, ReadingsCancelAcrossALink) {
  const Subnet sender = Sensors(150, false, 1);
  const Cases sent = Readings(150, 0);
  const Beliefs beliefs = sender.Compile()->Evaluate(sender.Everything(sent, kNoBeliefs)).outgoing;
  EXPECT_FALSE(beliefs[0]->exponents.empty());
  const Subnet receiver = Sensors(150, true, 1);
  const Cases cases = Readings(0, 150);
  ExpectReadingsCancel(receiver.Compile()->Evaluate(receiver.Everything(cases, beliefs)), 150);
}

TEST(Range, ExtremeLikelihoodsAndFactors) {
  Subnet subnet({2, 2});
  for (int i = 0; i < 3; ++i) subnet.AddFactor({0, 1}, {1e-200, 0, 1, 5e-324});
  for (int i = 0; i < 3; ++i) subnet.AddFactor({0}, {1, 1e-200});
  subnet.Connect();
  for (const double weight : {1e-300, 1.0, 1e300}) {
    const Cases cases = CaseOf({}, {{0, {weight, weight}}, {0, {weight, weight / 3}}});
    const Question question = subnet.Everything(cases, kNoBeliefs);
    subnet.Check(question, subnet.Compile()->Evaluate(question));
  }
}

TEST(Range, ImprobableEvidenceStaysInDoubles) {
  const Subnet subnet = Chain(2000);
  std::vector<Finding> findings(2000);
  for (int i = 0; i < 2000; ++i) findings[i] = {i, i % 2};
  const std::unique_ptr<Engine> engine = subnet.Compile();
  const auto steps_for = [&](const Cases& cases, double log_probability) {
    const std::unique_ptr<Engine::Session> session = engine->NewSession();
    EXPECT_THAT(session->Evaluate(subnet.Everything(cases, kNoBeliefs)).log_probabilities,
                ElementsAre(DoubleNear(log_probability, 1e-9)));
    return session->steps_run();
  };
  EXPECT_EQ(steps_for(CaseOf(findings), std::log(0.5) + 1999 * std::log(0.1)),
            steps_for(CaseOf({}), 0));
}

TEST(Engine, AnImpossibleSideMakesTheReceiverImpossible) {
  for (const std::vector<VariableId>& shared : {std::vector<VariableId>{}, {0}}) {
    const Subnet subnet = Chain(3, {shared});
    const std::unique_ptr<Engine> engine = subnet.Compile();
    const Cases contradiction = CaseOf({{2, 0}, {2, 1}});
    const Beliefs beliefs = engine->Evaluate(subnet.Everything(contradiction, kNoBeliefs)).outgoing;
    const Cases nothing = CaseOf({});
    const Answer answer = engine->Evaluate(subnet.Everything(nothing, beliefs));
    EXPECT_THAT(answer.log_probabilities, ElementsAre(-kInfinity));
    EXPECT_THAT(answer.marginals, Each(0));
  }
}

TEST(Engine, TakesNoVariablesAndNoCases) {
  Subnet empty({});
  empty.Connect();
  const Cases one = CaseOf({});
  EXPECT_THAT(empty.Compile()->Evaluate(empty.Everything(one, kNoBeliefs)).log_probabilities,
              ElementsAre(0));
  const Subnet subnet = Chain(3, {{0}});
  const Cases none;
  const std::unique_ptr<Engine> engine = subnet.Compile();
  const Answer answer = engine->Evaluate(subnet.Everything(none, kNoBeliefs));
  EXPECT_OK(engine->Validate(0, 0, *answer.outgoing[0]));
}

TEST(Engine, ABeliefDoesNotShowHowItCameAbout) {
  Subnet plain({2});
  plain.AddFactor({0}, {0, 0.375});
  plain.Connect({{0}});
  Subnet observed({2, 2});
  observed.AddFactor({0, 1}, {0.5, 0, 0.5, 0x3p-203});
  observed.Connect({{0}});
  const Cases nothing = CaseOf({});
  const Cases evidence = CaseOf({{1, 1}}, {{1, {1, 0x1p200}}});
  EXPECT_EQ(*plain.Compile()->Evaluate(plain.Everything(nothing, kNoBeliefs)).outgoing[0],
            *observed.Compile()->Evaluate(observed.Everything(evidence, kNoBeliefs)).outgoing[0]);
}

TEST(Engine, SharesLargeStepsAmongThreads) {
  for (const double coupling : {0.9, 1e-30}) {
    Subnet subnet = Complete(18, coupling);
    subnet.Connect();
    Cases cases;
    for (int i = 0; i < 8; ++i) {
      for (int variable = 0; variable < 6; ++variable) cases.findings.push_back({variable, 1});
      cases.EndCase();
    }
    const std::unique_ptr<Engine> engine = subnet.Compile();
    const Answer batch = engine->Evaluate(subnet.Everything(cases, kNoBeliefs));
    cases.ends.resize(1);
    const Answer alone = engine->Evaluate(subnet.Everything(cases, kNoBeliefs));
    double total = 0;  // Over the number of further variables in state 1.
    for (double ones = 0, ways = 1; ones <= 12; ways *= (12 - ones) / (ones + 1), ++ones) {
      total += ways * std::pow(coupling, ones * 6 + ones * (ones - 1) / 2);
    }
    EXPECT_NEAR(alone.log_probabilities[0], 15 * std::log(coupling) + std::log(total), 1e-9);
    EXPECT_TRUE(
        std::equal(alone.marginals.begin(), alone.marginals.end(), batch.marginals.begin()));
  }
}

TEST(Engine, WorkIsLinearInChildrenAndLinks) {
  const auto steps_for = [](int size) {
    const Subnet subnet = Sensors(size, true, size);
    const Cases cases = Readings(2, 2);
    const std::unique_ptr<Engine> engine = subnet.Compile();
    const std::unique_ptr<Engine::Session> session = engine->NewSession();
    ExpectReadingsCancel(session->Evaluate(subnet.Everything(cases, kNoBeliefs)), 2);
    return session->steps_run();
  };
  EXPECT_LT(steps_for(1000), 11 * steps_for(100));
}

TEST(Engine, RefusesWhatWouldNotFit) {
  const Subnet chain = Chain(1000);
  EXPECT_OK(Engine::Compile(chain.problem, Budget(1e6)));
  EXPECT_THAT(Error(Engine::Compile(chain.problem, Budget(1e4))),
              HasSubstr("the limit is 0.01 MB"));
  for (const int size : {45, 70}) {
    Subnet subnet = Complete(size, 0.5);
    subnet.Connect();
    const auto engine = Engine::Compile(subnet.problem, Budget(1e10));
    EXPECT_EQ(engine.status().code(), absl::StatusCode::kResourceExhausted);
    EXPECT_THAT(Error(engine), HasSubstr("need about"));
    EXPECT_THAT(Error(Engine::Compile(subnet.problem, Budget(kInfinity))), HasSubstr("too large"));
  }
}

TEST(Session, RecomputesOnlyWhatAChangeTouches) {
  Subnet subnet = Chain(200, {{0}, {199}});
  subnet.problem.root_link = 0;
  const std::unique_ptr<Engine> engine = subnet.Compile();
  const std::unique_ptr<Engine::Session> session = engine->NewSession();
  Cases cases = CaseOf({});
  Beliefs incoming(2);
  const Question everything = subnet.Everything(cases, incoming);
  const Answer first = session->Evaluate(everything);
  const int64_t all = session->steps_run();

  cases = CaseOf({{100, 1}});
  const VariableId neighbour = 101;
  const Answer local = session->Evaluate({.cases = &cases, .variables = {&neighbour, 1}});
  EXPECT_THAT(local.marginals, ElementsAre(DoubleNear(0.1, 1e-12), DoubleNear(0.9, 1e-12)));
  EXPECT_LT(session->steps_run() - all, all / 3);

  const Answer second = session->Evaluate(everything);
  incoming[0] = first.outgoing[1];
  const int64_t before = session->steps_run();
  const Answer back = session->Evaluate({.cases = &cases, .incoming = incoming, .outgoing = {0}});
  EXPECT_EQ(back.outgoing[0], second.outgoing[0]);
  EXPECT_EQ(session->steps_run(), before);
}

TEST(Validate, CatchesEveryMalformedBelief) {
  const Subnet subnet = Chain(3, {{0, 1}});
  const std::unique_ptr<Engine> engine = subnet.Compile();
  const Belief good{
      .cases = 2, .support = {0b1011}, .values = {1, 2, 3, 4, 5, 6}, .scales = {0, 0}};
  EXPECT_OK(engine->Validate(0, 2, good));
  EXPECT_FALSE(engine->Validate(1, 2, good).ok());
  EXPECT_FALSE(engine->Validate(0, 3, good).ok());
  const std::vector<std::function<void(Belief&)>> faults = {
      [](Belief& b) { b.cases = -2; },
      [](Belief& b) { b.scales.pop_back(); },
      [](Belief& b) { b.scales[1] = std::numeric_limits<int64_t>::min(); },
      [](Belief& b) { b.support.clear(); },
      [](Belief& b) { b.support.push_back(0); },
      [](Belief& b) { b.support[0] = 0b11011; },
      [](Belief& b) { b.support[0] = 0b1111; },
      [](Belief& b) { b.values.push_back(1); },
      [](Belief& b) { b.values[5] = -1; },
      [](Belief& b) { b.values[5] = kInfinity; },
      [](Belief& b) { b.values[5] = std::nan(""); },
      [](Belief& b) { b.exponents = {0}; },
      [](Belief& b) { b.exponents.assign(6, std::numeric_limits<int64_t>::max()); }};
  for (size_t i = 0; i < faults.size(); ++i) {
    Belief bad = good;
    faults[i](bad);
    EXPECT_EQ(engine->Validate(0, 2, bad).code(), absl::StatusCode::kInvalidArgument) << i;
  }
}

TEST(Validate, TheMostExtremeBeliefsThatItAcceptsGiveProperAnswers) {
  const Subnet subnet = Chain(3, {{0}, {0}});
  const std::unique_ptr<Engine> engine = subnet.Compile();
  const int64_t power = int64_t{1} << 40;
  const double most = std::numeric_limits<double>::max();
  const Belief up{
      .cases = 1, .values = {most, most}, .scales = {power}, .exponents = {power, -power}};
  const Belief down{
      .cases = 1, .values = {5e-324, 5e-324}, .scales = {-power}, .exponents = {-power, power}};
  ASSERT_OK(engine->Validate(0, 1, up));
  ASSERT_OK(engine->Validate(1, 1, down));
  const Beliefs incoming = {std::make_shared<Belief>(up), std::make_shared<Belief>(down)};
  const Cases cases = CaseOf({});
  const Answer answer = engine->Evaluate(subnet.Everything(cases, incoming));
  EXPECT_THAT(answer.marginals, Each(DoubleNear(0.5, 1e-12)));
  EXPECT_NEAR(answer.log_probabilities[0], std::log(most * 5e-324), 1e-9);
}

TEST(Stopping, ACompilationThatIsStoppedIsCancelled) {
  Subnet subnet = Chain(6);
  std::stop_source source;
  subnet.problem.stop = source.get_token();
  EXPECT_OK(Engine::Compile(subnet.problem, Budget(1e9)));
  source.request_stop();
  EXPECT_TRUE(absl::IsCancelled(Engine::Compile(subnet.problem, Budget(1e9)).status()));
}

TEST(Stopping, AQuestionThatIsStoppedComputesNothing) {
  const Subnet subnet = Chain(6, {{0}});
  const auto engine = subnet.Compile();
  const auto session = engine->NewSession();
  const Cases cases = CaseOf({{5, 1}});
  const Beliefs incoming(1);
  Question question = subnet.Everything(cases, incoming);
  std::stop_source source;
  source.request_stop();
  question.stop = source.get_token();
  for (const Answer& answer : {session->Evaluate(question), engine->Evaluate(question)}) {
    EXPECT_TRUE(answer.stopped);
    EXPECT_TRUE(answer.marginals.empty() && answer.outgoing.empty());
  }
  EXPECT_EQ(session->steps_run(), 0);

  question.stop = {};
  subnet.Check(question, session->Evaluate(question));
  subnet.Check(question, engine->Evaluate(question));
}

// The other thread's stop lands at some step or other, among readings that leave a double's range.
TEST(Stopping, TablesThatWereLeftHalfDoneGiveTheRightAnswerLater) {
  constexpr int kPairs = 150;
  const Subnet subnet = Sensors(2 * kPairs, /*has_prior=*/true, /*links=*/0);
  const auto engine = subnet.Compile();
  const auto session = engine->NewSession();
  const Cases others[] = {Readings(kPairs, kPairs), Readings(3, 0)};
  for (int round = 0; round < 40; ++round) {
    const auto evaluate = [&](const Question& question) {
      return round % 2 == 0 ? session->Evaluate(question) : engine->Evaluate(question);
    };
    std::stop_source source;
    const std::jthread stopper([&] { source.request_stop(); });
    for (int turn = 0;; ++turn) {
      Question question = subnet.Everything(others[turn % 2], kNoBeliefs);
      question.stop = source.get_token();
      if (evaluate(question).stopped) break;
    }
    ExpectReadingsCancel(evaluate(subnet.Everything(others[0], kNoBeliefs)), kPairs);
  }
}

}  // namespace
}  // namespace sepset::testing
