#include <algorithm>
#include <set>

#include "library/batcher.h"
#include "tests/sensing/sensor_field.h"

namespace sepset::testing {
namespace {

using Forward = Topology::Sensing::Forward;

// --gtest_random_seed=N tries other cases.
std::mt19937 Seeded(int seed) { return std::mt19937(seed + 1000 * GTEST_FLAG_GET(random_seed)); }

// Readings, retractions, restarts and sends in random order, on a network that loses, delays,
// reorders and repeats. Every answer on the way is held against the data that it claims.
class Storm {
 public:
  Storm(SensorField& field, std::mt19937& random) : field_(field), random_(random) {}

  void Rage(int steps) {
    field_.network = std::bind_front(&Storm::Carry, this);
    for (int step = 0; step < steps && !::testing::Test::HasFailure(); ++step) Step();
    field_.network = nullptr;
    field_.Wait(absl::Seconds(2));
  }

  void DeliverLate() {
    if (in_the_air_.empty()) return;
    const Parcel parcel = in_the_air_[random_() % in_the_air_.size()];
    v1::ShareVectorsResponse unheard;
    field_.CallAs(parcel.from, parcel.to, parcel.request, &unheard).IgnoreError();
  }

  int answers_checked = 0;
  int requests_to_resend = 0;

 private:
  struct Parcel {
    std::string from;
    int to;
    v1::ShareVectorsRequest request;
  };

  void Step() {
    field_.Wait(absl::Milliseconds(random_() % 200));
    const int agent = random_() % field_.size();
    const unsigned roll = random_() % 100;
    if (roll < 12) {
      const std::vector<Variable>& variables = field_.model_of(agent).variables;
      const VariableId sensor = field_.events() + random_() % (variables.size() - field_.events());
      field_.Read(agent, sensor, static_cast<int>(random_() % 3) - 1);
    } else if (roll < 14 && !sending_.contains(agent)) {
      field_.Restart(agent);
    } else if (roll < 20) {
      field_.agent(agent).Maintain(absl::InfiniteFuture()).IgnoreError();
    } else if (roll < 30) {
      DeliverLate();
    } else if (const auto [from, to] = field_.ways()[random_() % field_.ways().size()];
               sending_.insert(from).second) {
      field_.Send(from, to);
      sending_.erase(from);
      return Check(to);
    }
    Check(agent);
  }

  void Check(int agent) {
    const absl::StatusOr<v1::QueryResponse> answer = field_.Query(agent);
    if (!answer.ok()) {
      EXPECT_THAT(Error(answer), ::testing::HasSubstr("impossible"));
      return;
    }
    field_.Check(agent, *answer);
    ++answers_checked;
  }

  absl::Status Carry(const std::string& from, const Call& call,
                     const std::function<absl::Status()>& deliver) {
    if (const auto* message = dynamic_cast<const v1::ShareVectorsRequest*>(call.request)) {
      in_the_air_.push_back({from, SensorField::Index(std::string(call.agent)), *message});
      requests_to_resend += message->apart_size();
      for (const v1::EventsVector& vector : message->vectors()) {
        // With fewer than ten agents, each one's place is its number.
        EXPECT_EQ(std::ranges::count(vector.dataset().agents(), in_the_air_.back().to), 0);
      }
    }
    if (random_() % 4 == 0) Step();
    if (random_() % 6 == 0) return Unavailable("the request is lost");
    absl::Status status = deliver();
    if (random_() % 4 == 0) Step();
    return random_() % 8 == 0 ? Unavailable("the response is lost") : status;
  }

  SensorField& field_;
  std::mt19937& random_;
  std::vector<Parcel> in_the_air_;
  std::set<int> sending_;
};

// The agent must rest on the present data of just these agents.
void ExpectCurrent(const SensorField& field, int agent, const std::set<int>& sources, bool exact) {
  std::map<int, absl::Time> wanted = field.AllData();
  std::erase_if(wanted, [&](const auto& entry) { return !sources.contains(entry.first); });
  const absl::StatusOr<v1::QueryResponse> answer = field.Query(agent);
  ASSERT_EQ(answer.ok(), !std::isinf(field.Referee(agent, wanted).LogSum())) << Error(answer);
  if (!answer.ok()) return;
  std::set<int> claimed;
  for (const auto& [source, time] : field.Check(agent, *answer)) {
    claimed.insert(source);
    EXPECT_TRUE(field.Unchanged(source, time)) << "a" << agent << " is behind on a" << source;
  }
  EXPECT_EQ(claimed, sources) << "at a" << agent;
  if (exact) {
    EXPECT_EQ(answer->interpretation().coverage().exact(), sources.size() == field.size());
  }
}

std::set<int> Everyone(int agents) {
  std::set<int> all;
  for (int agent = 0; agent < agents; ++agent) all.insert(agent);
  return all;
}

void ExpectSilence(SensorField& field) {
  const int before = field.calls;
  field.Wait(absl::Hours(1));
  for (const auto& [from, to] : field.ways())
    EXPECT_EQ(field.Send(from, to), absl::InfiniteFuture());
  EXPECT_EQ(field.calls, before);
}

TEST(SensingProperty, ForwardAllCountsEverythingOnceAndFallsSilent) {
  int answers = 0;
  int requests = 0;
  for (int seed = 0; seed < 120 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random = Seeded(seed);
    const int agents = 3 + seed % 6;
    SensorField field(RandomField(agents, RandomLinks(agents, seed % 5 * 4, random), random));
    ASSERT_OK(field.Compile());
    Storm storm(field, random);
    for (const int steps : {seed % 40, 80}) {
      storm.Rage(steps);
      ASSERT_TRUE(field.Pump());
      for (int late = 0; late < 10; ++late) storm.DeliverLate();
      ExpectSilence(field);
      for (int agent = 0; agent < agents; ++agent)
        ExpectCurrent(field, agent, Everyone(agents), true);
    }
    answers += storm.answers_checked;
    requests += storm.requests_to_resend;
  }
  EXPECT_GT(answers, 10'000);
  EXPECT_GT(requests, 1'000);
}

TEST(SensingProperty, DataFindsAnotherWayWhenLinksBreakForGood) {
  for (int seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random = Seeded(seed);
    const int agents = 4 + seed % 5;
    const Pairs links = RandomLinks(agents, 12, random);
    SensorField field(RandomField(agents, links, random));
    ASSERT_OK(field.Compile());
    if (seed % 8 == 0) {
      ASSERT_TRUE(field.Pump());
    }
    Storm(field, random).Rage(seed % 90);

    // Only the tree is left.
    field.network = [&](const std::string& from, const Call& call, const auto& deliver) {
      const int a = SensorField::Index(from);
      const int b = SensorField::Index(std::string(call.agent));
      const auto link = std::ranges::find(links, std::pair(std::min(a, b), std::max(a, b)));
      return link - links.begin() < agents - 1 ? deliver() : Unavailable("cut");
    };
    for (int agent = seed % 9; agent < agents; agent += 2)
      field.Read(agent, field.events(), random() % 2);
    ASSERT_TRUE(field.Pump());
    for (int agent = 0; agent < agents; ++agent)
      ExpectCurrent(field, agent, Everyone(agents), false);
  }
}

// Each agent passes on, over each link of the tree, what lies behind it. Chords carry nothing new.
void FilterAlongTree(const Pairs& tree, Topology& system) {
  const std::function<void(int, int, int)> spread = [&](int source, int from, int at) {
    for (const auto& [a, b] : tree) {
      const int next = a == at ? b : b == at ? a : from;
      if (next == from) continue;
      auto& passes = system.sensing->roles[system.agents[at].name].passes;
      if (at != source) passes[system.agents[next].name].push_back(system.agents[source].name);
      spread(source, at, next);
    }
  };
  for (int source = 0; source < system.agents.size(); ++source) spread(source, -1, source);
}

TEST(SensingProperty, FixedPoliciesDeliverJustWhatTheySay) {
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random = Seeded(seed);
    const int agents = 3 + seed % 5;
    const bool own = seed % 2 == 0;
    const Pairs links = RandomLinks(agents, own ? 8 : 0, random);
    Vendors vendors = RandomField(agents, links, random);
    vendors.system.sensing->forward = own ? Forward::kOwn : Forward::kFixed;
    if (!own) FilterAlongTree(links, vendors.system);
    vendors.system.sensing->roles["a1"].decides = {"e0"};
    SensorField field(vendors);
    ASSERT_OK(field.Compile());
    Storm(field, random).Rage(80);
    ASSERT_TRUE(field.Pump());
    ExpectSilence(field);
    for (int agent = 0; agent < agents; ++agent) {
      std::set<int> sources = own ? std::set{agent} : Everyone(agents);
      for (const auto& [from, to] : field.ways()) {
        if (to == agent) sources.insert(from);
      }
      ExpectCurrent(field, agent, sources, true);
    }
  }
}

TEST(SensingProperty, TheCoordinatorWaitsForAllDataAndBatchesExplainIt) {
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random = Seeded(seed);
    const int agents = 2 + seed % 9;
    SensorField field(RandomField(agents, RandomLinks(agents, seed % 7, random), random));
    ASSERT_OK(field.Compile());
    const System system = SystemOver(field);
    const Catalogue& catalogue = system.impl().catalogue();
    Cases cases;
    // Enough empty cases that the one with readings lies in a second group of vector lanes.
    const int index = seed % 11;
    for (int empty = 0; empty < index; ++empty) cases.EndCase();
    for (int agent = 0; agent < agents; ++agent) {
      const VariableId sensor = field.model_of(agent).variables.size() - 1;
      const int state = random() % 2;
      field.Read(agent, sensor, state);
      cases.findings.push_back(Value(
          catalogue.vocabulary().ParseFinding(fmt::format("a{}/d{}=s{}", agent, sensor, state))));
    }
    cases.EndCase();
    ASSERT_OK(field.Communicate());
    ExpectSilence(field);
    for (int agent = 0; agent < agents; ++agent)
      ExpectCurrent(field, agent, Everyone(agents), true);

    const Catalogue::Copies all = Value(catalogue.Select({}));
    const Results answers = Value(Batcher(system.impl(), all, {}, /*mpe=*/true, {}).Answer(cases));
    const Enumeration joint = field.Referee(0, field.AllData());
    ASSERT_EQ(std::isinf(answers.log_evidence()[index]), std::isinf(joint.LogSum()));
    if (std::isinf(joint.LogSum())) continue;
    EXPECT_NEAR(answers.log_evidence()[index], joint.LogSum(), 1e-10);
    EXPECT_NEAR(Value(answers.Posterior(all[0]->label, index))[0], joint.Marginal(0)[0], 1e-11);
    const Enumeration best = field.Referee(0, field.AllData(), Semiring::kMax);
    EXPECT_NEAR(answers.mpe_log_probability()[index], best.LogMax(), 1e-9);
    const auto explanation =
        answers.mpe().subspan(index * all.size(), field.model_of(0).variables.size());
    EXPECT_NEAR(best.LogAt(explanation), best.LogMax(), 1e-9);
  }
}

}  // namespace
}  // namespace sepset::testing
