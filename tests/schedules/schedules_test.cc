// Seeded schedules of everything that can go wrong at once. After every step, each agent's answer
// must be true to what it claims, and when the faults stop the system must mend itself.
//
// SEPSET_SCHEDULES=N runs N schedules of each mode, from the seed SEPSET_FIRST_SCHEDULE.
#include <cstdlib>
#include <set>

#include "coordinator/fleet/communicate.h"
#include "tests/agent/random_systems.h"
#include "tests/schedules/referee.h"
#include "tests/sensing/sensor_field.h"

namespace sepset::testing {
namespace {

constexpr int kSteps = 50;
constexpr int kMaxNestedSteps = 2;

struct Scene {
  Vendors vendors;
  Model core;
  std::vector<Topology> systems;  // That the coordinator may compile.
};

// Each model ends in a private sensor, which its vendor may edit.
Scene RandomNetwork(std::mt19937& random) {
  SectionedNetwork network = RandomSectionedNetwork(2 + random() % 3, 5, random);
  for (Model& model : network.vendors.models) {
    const auto parent = static_cast<VariableId>(random() % model.variables.size());
    Variable sensor{"sensor", {"s0", "s1"}, {parent}};
    for (size_t row = 0; row < model.variables[parent].states.size(); ++row) {
      const double chance = (1 + random() % 98) / 100.0;
      sensor.table.insert(sensor.table.end(), {chance, 1 - chance});
    }
    model.variables.push_back(std::move(sensor));
  }
  return {network.vendors, network.whole, {network.vendors.system}};
}

// It can be compiled with its loops, or as a tree.
Scene RandomSensorField(std::mt19937& random) {
  const int agents = 2 + random() % 4;
  Scene scene{RandomField(agents, RandomLinks(agents, 6, random), random)};
  scene.core = scene.vendors.models[0];
  scene.core.variables.resize(scene.vendors.system.sensing->events.size());
  scene.systems = {scene.vendors.system, scene.vendors.system};
  scene.systems[1].links.resize(agents - 1);
  return scene;
}

struct Tally {
  int answers = 0;
  int outdated = 0;
  int impossible = 0;
  int split_commits = 0;  // Compilations that ended with agents on either side of the commit.
  int mended_alone = 0;   // Schedules after which the system needed no new compilation.
};

class Schedule {
 public:
  Schedule(Scene scene, std::mt19937& random, Tally& tally)
      : scene_(std::move(scene)),
        random_(random),
        tally_(tally),
        plant_(scene_.vendors, random(),
               [&](Plant::Machine& machine) {
                 machine.live = OneIn(2);
                 machine.policy.consent.log_evidence = !OneIn(4);
               }),
        referee_(plant_, scene_.systems[0], scene_.core),
        evidence_(plant_.size()),
        backups_(plant_.size()),
        date_was_set_(plant_.size()) {}

  void Play() {
    ASSERT_OK(Compile(scene_.systems[0]));
    needs_compiling_ = false;
    plant_.network = std::bind_front(&Schedule::Carry, this);
    for (int step = 0; step < kSteps && !::testing::Test::HasFailure(); ++step) Step();
    plant_.network = nullptr;
    if (!::testing::Test::HasFailure()) Recover();
    tally_.answers += referee_.answers;
    tally_.outdated += referee_.outdated_answers;
    tally_.impossible += referee_.impossible_answers;
  }

 private:
  struct Backup {
    StoredState stored;
    Observed evidence;
    int compilations = 0;
  };

  bool OneIn(unsigned count) { return random_() % count == 0; }
  int AnyAgent() { return static_cast<int>(random_() % plant_.size()); }
  bool sensing() const { return scene_.systems[0].sensing.has_value(); }

  void Step() {
    plant_.Wait(absl::Milliseconds(1 + random_() % (OneIn(4) ? 3000 : 30)));
    ++depth_;
    Act(AnyAgent(), random_() % 100);
    --depth_;
    for (int agent = 0; agent < plant_.size() && !::testing::Test::HasFailure(); ++agent) {
      if (!plant_.running(agent)) continue;
      EXPECT_TRUE(referee_.Judge(agent, /*current=*/false));
    }
  }

  void Act(int agent, unsigned roll) {
    Plant::Machine& machine = plant_.machine(agent);
    if (!plant_.running(agent) && OneIn(2)) return Restart(agent);
    if (roll < 20) return ChangeEvidence(agent);
    if (roll < 38) return sensing() ? SendAround(agent) : plant_.PushAndSave(agent);
    if (roll < 56) {
      plant_.Maintain(agent);
      return SendAround(agent);
    }
    if (roll < 64) return DeliverLate();
    if (roll < 67) return plant_.Crash(agent);
    if (roll < 71) return Restart(agent);
    if (roll < 76) return SetDate(agent);
    if (roll < 81) {
      backups_[agent] = {plant_.BackUp(agent), evidence_[agent], compiling_ ? -1 : compilations_};
    } else if (roll < 86) {
      PutBack(agent);
    } else if (roll < 89) {
      machine.disk_full = !machine.disk_full && OneIn(2);
    } else if (depth_ == 1 && roll < 95) {
      Communicate(scene_.systems[0]).IgnoreError();
    } else if (depth_ == 1) {
      Recompile();
    }
  }

  void SendAround(int agent) {
    for (int count = 0; count < plant_.size(); ++count) plant_.Send(agent, AnyAgent());
  }

  void ChangeEvidence(int agent) {
    const std::vector<Variable>& variables = plant_.machine(agent).model.variables;
    const Variable& variable =
        OneIn(3) ? variables[random_() % variables.size()] : variables.back();
    const std::string& state = variable.states[random_() % variable.states.size()];
    if (evidence_[agent].contains(variable.name) && OneIn(2)) {
      if (plant_.Retract(agent, variable.name).ok()) evidence_[agent].erase(variable.name);
    } else if (plant_.Observe(agent, variable.name, state).ok()) {
      evidence_[agent][variable.name] = state;
    }
    referee_.Note(agent, evidence_[agent]);
  }

  void Restart(int agent) {
    plant_.Crash(agent);
    Plant::Machine& machine = plant_.machine(agent);
    Variable& sensor = machine.model.variables.back();
    if (OneIn(4)) std::ranges::reverse(sensor.table);
    if (OneIn(8)) sensor.states[0] = sensor.states[0] == "s0" ? "renamed" : "s0";
    if (OneIn(4)) machine.live = !machine.live;
    // Across a reboot, only the date says how old a stored belief is.
    if (OneIn(3) && !date_was_set_[agent]) machine.clock.Reboot();
    referee_.Note(agent, evidence_[agent]);
    plant_.Start(agent);
  }

  void SetDate(int agent) {
    if (plant_.machine(agent).clock.BootId() != "0") return;
    date_was_set_[agent] = true;
    plant_.machine(agent).clock.set_error(absl::Minutes(static_cast<int>(random_() % 241) - 120));
    referee_.Note(agent, evidence_[agent]);
  }

  void PutBack(int agent) {
    if (!backups_[agent]) return;
    plant_.PutBack(agent, backups_[agent]->stored);
    evidence_[agent] = backups_[agent]->evidence;
    needs_compiling_ |= backups_[agent]->compilations != compilations_;
    Restart(agent);
  }

  absl::Status Compile(const Topology& system) {
    ++compilations_;
    const CompileOptions options{.method = sensing() || OneIn(2) ? v1::METHOD_MINIMAL
                                                                 : v1::METHOD_PUBLISHED};
    return CompileSystem(*plant_.Coordinator(system),
                         Value(RootHypertree(system, plant_.name(AnyAgent()))), options)
        .status();
  }

  absl::Status Communicate(const Topology& system) {
    return CommunicateLive(*plant_.Coordinator(system),
                           Value(RootHypertree(system, plant_.name(AnyAgent()))), OneIn(4))
        .status();
  }

  // A compilation takes dozens of calls, so the faults are kept for its last ones.
  void Recompile() {
    for (int agent = 0; agent < plant_.size(); ++agent) {
      if (!plant_.running(agent) && !OneIn(4)) Restart(agent);
    }
    compiling_ = true;
    all_built_ = false;
    const Topology& system = scene_.systems[random_() % scene_.systems.size()];
    const absl::Status status = Compile(system);
    compiling_ = coordinator_dead_ = false;
    // A field goes on without the stations that were away, and they need compiling later.
    needs_compiling_ |= sensing() && !status.ok() && !all_built_;
    std::set<uint64_t> in_use;
    for (int agent = 0; agent < plant_.size(); ++agent) {
      if (plant_.running(agent)) in_use.insert(plant_.Status(agent).compilation());
    }
    tally_.split_commits += in_use.size() > 1 ? 1 : 0;
    if (status.ok() && !OneIn(3)) Communicate(system).IgnoreError();
  }

  absl::Status Carry(const Plant::Envelope& envelope,
                     const std::function<absl::Status()>& deliver) {
    const std::string& type = envelope.request->GetDescriptor()->name();
    const bool from_coordinator = envelope.from.role == Caller::Role::kCoordinator;
    const bool commits = type == "CommitRequest";
    if (type == "ConfigureRequest" && envelope.to == 0) built_ = 0;
    all_built_ |= commits && built_ == plant_.size();
    coordinator_dead_ |= compiling_ && commits && OneIn(6);
    if (coordinator_dead_ && from_coordinator) return Unavailable("the coordinator has died");

    const unsigned rarity = compiling_ && !commits && type != "BuildRequest" ? 200 : 10;
    if (depth_ <= kMaxNestedSteps && OneIn(rarity)) Step();
    absl::Status status = Unavailable("the request is lost");
    if (!OneIn(rarity)) status = deliver();
    if (OneIn(8)) status = deliver();  // The transport has lost the answer, and repeats the call.
    built_ += type == "BuildRequest" && status.ok() ? 1 : 0;
    if (OneIn(3)) delayed_.push_back(envelope);
    if (depth_ <= kMaxNestedSteps && OneIn(rarity)) Step();
    return OneIn(rarity) ? Unavailable("the response is lost") : status;
  }

  void DeliverLate() {
    if (delayed_.empty()) return;
    const size_t index = random_() % delayed_.size();
    // Out of the list meanwhile, since one thread cannot wait for its own call to finish.
    const Plant::Envelope envelope = delayed_[index];
    delayed_.erase(delayed_.begin() + index);
    const std::unique_ptr<Message> unheard(
        google::protobuf::MessageFactory::generated_factory()
            ->GetPrototype(MethodFor(envelope.request->GetDescriptor())->output_type())
            ->New());
    plant_.Deliver(envelope, unheard.get()).IgnoreError();
    delayed_.push_back(envelope);
  }

  void Recover() {
    for (int agent = 0; agent < plant_.size(); ++agent) {
      plant_.machine(agent).disk_full = false;
      if (!plant_.running(agent)) Restart(agent);
    }
    if (needs_compiling_) {
      ASSERT_OK(Compile(scene_.systems[0]));
    }
    tally_.mended_alone += needs_compiling_ ? 0 : 1;
    plant_.RunQuietly();
    bool all_announce = true;
    for (int agent = 0; agent < plant_.size(); ++agent)
      all_announce &= sensing() || plant_.machine(agent).live;
    if (!all_announce) {
      ASSERT_OK(Communicate(scene_.systems[0]));
    }
    for (int agent = 0; agent < plant_.size(); ++agent)
      EXPECT_TRUE(referee_.Judge(agent, /*current=*/true));
  }

  const Scene scene_;
  std::mt19937& random_;
  Tally& tally_;
  Plant plant_;
  Referee referee_;
  std::vector<Observed> evidence_;  // By agent, what it has acknowledged.
  std::vector<std::optional<Backup>> backups_;
  std::vector<bool> date_was_set_;
  std::vector<Plant::Envelope> delayed_;
  int depth_ = 0;  // Steps run inside the calls of other steps.
  int compilations_ = 0;
  int built_ = 0;
  bool all_built_ = false;
  bool compiling_ = false;
  bool coordinator_dead_ = false;
  bool needs_compiling_ = false;
};

int Setting(const char* variable, int otherwise) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? otherwise : std::stoi(value);
}

void PlaySchedules(Scene (*make_scene)(std::mt19937&)) {
  const int first = Setting("SEPSET_FIRST_SCHEDULE", 0);
  const int count = Setting("SEPSET_SCHEDULES", 400);
  Tally tally;
  for (int seed = first; seed < first + count && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("schedule {}", seed));
    std::mt19937 random(seed);
    Schedule(make_scene(random), random, tally).Play();
  }
  fmt::print(
      "{} answers judged, {} of them outdated and {} impossible; {} commits cut short; {} of {} "
      "schedules mended without compiling\n",
      tally.answers, tally.outdated, tally.impossible, tally.split_commits, tally.mended_alone,
      count);
  if (count < 100 || ::testing::Test::HasFailure()) return;
  EXPECT_GT(tally.outdated, tally.answers / 10);
  EXPECT_GT(tally.impossible, 0);
  EXPECT_GT(tally.split_commits, count / 20);
  EXPECT_GT(tally.mended_alone, count / 10);
}

TEST(Schedules, ExactAnswersAreTrueToTheirClaims) { PlaySchedules(RandomNetwork); }
TEST(Schedules, StationsAnswersAreTrueToTheirClaims) { PlaySchedules(RandomSensorField); }

}  // namespace
}  // namespace sepset::testing
