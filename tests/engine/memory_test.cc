// The memory budget, alone and under engines that many threads use.

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <functional>
#include <numeric>
#include <random>
#include <thread>

#include "common/engine/memory_budget.h"
#include "tests/engine/subnet.h"
#include "tests/support/status.h"

namespace sepset::testing {
namespace {

void OnThreads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) threads.emplace_back(work, index);
}

// Stands for some bytes, which count towards `total` for as long as it lives.
std::shared_ptr<void> Counted(std::atomic<int>& total, int bytes) {
  total += bytes;
  return {&total, [bytes](std::atomic<int>* counter) { *counter -= bytes; }};
}

// Takes a set and caches it again. Returns whether it was cached before.
bool Use(CachePool& pool, double bytes, const void* tag = nullptr, const void* keep = nullptr) {
  CachePool::Lease lease = pool.Take(tag, [=](double) { return bytes; });
  const bool cached = lease.tables() != nullptr;
  lease.tables() = std::make_shared<int>();
  lease.Keep(keep);
  return cached;
}

TEST(MemoryBudget, DropsTheLongestIdleTablesAndNoMore) {
  MemoryBudget budget(100, /*margin_bytes=*/0);
  CachePool first(budget), second(budget), third(budget);
  EXPECT_FALSE(Use(first, 40));
  EXPECT_FALSE(Use(second, 40));
  EXPECT_TRUE(Use(first, 40));
  EXPECT_FALSE(Use(third, 40));
  EXPECT_TRUE(Use(first, 40));
  EXPECT_FALSE(Use(second, 40));
  EXPECT_EQ(budget.peak_bytes(), 80);
}

TEST(MemoryBudget, SavesTaggedTablesForTheirTagWhileThereIsRoom) {
  MemoryBudget budget(100, /*margin_bytes=*/0);
  CachePool pool(budget, /*max_tagged=*/8);
  const std::array<int, 3> batches = {};
  EXPECT_FALSE(Use(pool, 40, &batches[0], &batches[0]));
  EXPECT_FALSE(Use(pool, 40, &batches[1], &batches[1]));
  EXPECT_TRUE(Use(pool, 40, &batches[2], &batches[2]));
  EXPECT_EQ(budget.peak_bytes(), 80);
}

TEST(MemoryBudget, ASmallRequestDoesNotOvertakeALargeOne) {
  MemoryBudget budget(100, /*margin_bytes=*/0);
  CachePool pool(budget);
  std::atomic<bool> large_served = false;
  std::jthread large, small;
  const CachePool::Lease held = pool.Take(nullptr, [](double) { return 50; });
  large = std::jthread([&] {
    const CachePool::Lease lease = pool.Take(nullptr, [](double) { return 100; });
    large_served = true;
  });
  while (!budget.awaited()) std::this_thread::yield();
  small = std::jthread([&] {
    const CachePool::Lease lease = pool.Take(nullptr, [](double) { return 10; });
    EXPECT_TRUE(large_served);
  });
}

TEST(MemoryBudget, AdmitsEnginesWhosePlansLeaveRoomForTheLargestCall) {
  MemoryBudget budget(100, /*margin_bytes=*/0);
  MemoryBudget::Claim first = Value(budget.Admit({.kept = 20, .reserved = 10, .leased = 40}));
  EXPECT_OK(budget.Check({.kept = 20, .reserved = 20, .leased = 5}));
  EXPECT_THAT(Error(budget.Admit({.kept = 10, .leased = 61})),
              ::testing::HasSubstr("still in use"));
  first.reset();
  EXPECT_OK(budget.Check({.kept = 50}));
  EXPECT_FALSE(budget.Check({.kept = 51}).ok()) << "it could never be replaced";
}

TEST(MemoryBudget, IsNeverExceededWhateverRunsAtOnce) {
  constexpr int kLimit = 1000;
  constexpr int kKept = 100;
  MemoryBudget budget(kLimit, /*margin_bytes=*/0);
  const MemoryBudget::Claim plan = Value(budget.Admit({.kept = kKept, .leased = 200}));
  std::atomic<int> total = kKept;
  CachePool shared(budget, /*max_tagged=*/2);
  OnThreads(12, [&](int seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 40; ++round) {
      CachePool own(budget);
      const int reserved = random() % 3 == 0 ? random() % 700 : 0;
      const MemoryBudget::Claim claim = budget.Reserve(reserved);
      const std::shared_ptr<void> vectors = Counted(total, reserved);
      for (int call = 0; call < 4; ++call) {
        const int wanted = 200 << random() % 3;
        int bytes = 0;
        CachePool::Lease lease = (random() % 2 == 0 ? own : shared).Take(&own, [&](double room) {
          return bytes = wanted <= room ? wanted : 200;
        });
        if (lease.tables() == nullptr) lease.tables() = Counted(total, bytes);
        std::this_thread::yield();
        EXPECT_LE(total, kLimit);
        if (random() % 4 > 0) lease.Keep(random() % 2 == 0 ? &own : nullptr);
      }
    }
  });
  EXPECT_LE(budget.peak_bytes(), kLimit);
}

// The least limit, to a hundredth, under which a problem is admitted.
double LeastLimit(const Problem& problem, bool lenient = false) {
  for (double limit = 100;; limit *= 1.01) {
    const auto budget = std::make_shared<MemoryBudget>(limit, /*margin_bytes=*/0);
    budget->set_lenient(lenient);
    if (Engine::Compile(problem, budget).ok()) return limit;
  }
}

// Batches of both semirings and a session, often in wide numbers.
void AskRandomQuestions(const Subnet& subnet, const Engine& engine, Generator& generator) {
  const std::unique_ptr<Engine::Session> session = engine.NewSession();
  for (int round = 0; round < 6; ++round) {
    const Cases cases = generator.NewCases(subnet.problem, round % 3 > 0 ? 1 : 30);
    const Beliefs incoming = generator.NewBeliefs(subnet.problem, cases.size());
    const Question question =
        subnet.Everything(cases, incoming, round % 2 == 0 ? Semiring::kSum : Semiring::kMax);
    subnet.Check(question, round % 3 > 0 ? session->Evaluate(question) : engine.Evaluate(question));
  }
}

constexpr Generator::Options kOftenWide = {
    .variables = 5, .links = 2, .zeros = 0.1, .max_exponent = 200};

TEST(EngineUnderALimit, AnswersEveryThreadWithinWhatItWasAdmittedUnder) {
  for (int seed = 0; seed < 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    const Subnet subnet = Generator(seed, kOftenWide).NewSubnet();
    const double limit = LeastLimit(subnet.problem) * (1 + seed % 3 * 0.3);
    const auto budget = std::make_shared<MemoryBudget>(limit, /*margin_bytes=*/0);
    const std::unique_ptr<Engine> engine = Value(Engine::Compile(subnet.problem, budget));
    OnThreads(8, [&](int thread) {
      Generator generator(100 * seed + thread, kOftenWide);
      AskRandomQuestions(subnet, *engine, generator);
    });
    EXPECT_LE(budget->peak_bytes(), limit);
  }
}

TEST(EngineUnderALimit, AnswersWhileAnotherIsCompiledBesideIt) {
  for (int seed = 0; seed < 6 && !HasFailure(); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    const Subnet subnet = Generator(seed, kOftenWide).NewSubnet();
    const double limit = LeastLimit(subnet.problem);
    const auto budget = std::make_shared<MemoryBudget>(limit, /*margin_bytes=*/0);
    const std::unique_ptr<Engine> in_use = Value(Engine::Compile(subnet.problem, budget));
    OnThreads(5, [&](int thread) {
      Generator generator(100 * seed + thread, kOftenWide);
      if (thread > 0) return AskRandomQuestions(subnet, *in_use, generator);
      for (int round = 0; round < 3; ++round) {
        AskRandomQuestions(subnet, *Value(Engine::Compile(subnet.problem, budget)), generator);
      }
    });
    EXPECT_LE(budget->peak_bytes(), limit);
  }
}

TEST(EngineUnderALimit, CanBeCompiledAgainWhenItsLinkIsMostOfIt) {
  Subnet subnet(std::vector<int>(12, 2));
  std::vector<VariableId> all(12);
  std::iota(all.begin(), all.end(), 0);
  for (const VariableId a : all) {
    for (VariableId b = 0; b < a; ++b) subnet.AddFactor({a, b}, {1, 2, 3, 4});
  }
  subnet.Connect({all});
  const auto budget =
      std::make_shared<MemoryBudget>(LeastLimit(subnet.problem), /*margin_bytes=*/0);
  const std::unique_ptr<Engine> in_use = Value(Engine::Compile(subnet.problem, budget));
  EXPECT_OK(Engine::Compile(subnet.problem, budget));
}

TEST(EngineUnderALimit, StillAnswersIfItWasAdmittedWithoutRoom) {
  const Subnet subnet = Generator(0, kOftenWide).NewSubnet();
  const double limit = LeastLimit(subnet.problem, /*lenient=*/true);
  ASSERT_LT(limit, LeastLimit(subnet.problem));
  const auto budget = std::make_shared<MemoryBudget>(limit, /*margin_bytes=*/0);
  budget->set_lenient(true);
  const std::unique_ptr<Engine> engine = Value(Engine::Compile(subnet.problem, budget));
  OnThreads(4, [&](int thread) {
    Generator generator(thread, kOftenWide);
    const MemoryBudget::Claim vectors = budget->Reserve(thread * limit);
    AskRandomQuestions(subnet, *engine, generator);
  });
}

TEST(EngineUnderALimit, ASessionThatLostItsTablesStillKnowsWhatItSent) {
  Generator generator(1, {.variables = 6, .links = 2});
  const Subnet subnet = generator.NewSubnet();
  const auto budget = std::make_shared<MemoryBudget>(1e6, /*margin_bytes=*/0);
  const std::unique_ptr<Engine> engine = Value(Engine::Compile(subnet.problem, budget));
  const std::unique_ptr<Engine::Session> session = engine->NewSession();
  const Cases cases = CaseOf({});
  const Beliefs incoming(2);
  const Question question = subnet.Everything(cases, incoming);
  const Answer before = session->Evaluate(question);
  const int64_t steps = session->steps_run();

  CachePool greedy(*budget);
  Use(greedy, budget->unkept_bytes());
  const Answer after = session->Evaluate(question);
  EXPECT_EQ(session->steps_run(), 2 * steps);
  EXPECT_EQ(after.outgoing, before.outgoing);
  EXPECT_EQ(after.marginals, before.marginals);
}

}  // namespace
}  // namespace sepset::testing
