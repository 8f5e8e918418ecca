// Sensor fields in memory, on a clock that only the test moves, with enumeration as their referee.
#pragma once

#include <map>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "agent/base/store.h"
#include "common/engine/belief.h"
#include "tests/agent/simulation.h"
#include "tests/support/enumeration.h"
#include "tests/support/fake_clock.h"

namespace sepset::testing {

using Pairs = std::vector<std::pair<int, int>>;

// Agent i is "a<i>". In its model the events "e<j>" come first, and state k is "s<k>".
Vendors FieldOf(std::vector<Model> models, int events, const Pairs& links);
// Has hidden variables, deterministic sensors and a prior with zeros.
Vendors RandomField(int agents, const Pairs& links, std::mt19937& random);
// A random tree, and up to `chords` more links after it.
Pairs RandomLinks(int agents, int chords, std::mt19937& random);

class SensorField : public Simulation {
 public:
  // Every other agent is given its model with the states in reverse.
  explicit SensorField(const Vendors& vendors);

  const Model& model_of(int agent) const { return models_[agent]; }
  int events() const { return system().sensing->events.size(); }
  static int Index(const std::string& name) { return std::stoi(name.substr(1)); }
  // Each link, in both directions.
  const Pairs& ways() const { return ways_; }

  absl::Time now() const { return now_; }
  void Wait(absl::Duration time) { now_ += time; }
  // With its store.
  void Restart(int agent);
  // A negative state retracts.
  void Read(int agent, VariableId variable, int state);
  absl::Time Send(int from, int to) const;
  // Lets every agent send until none does, and returns whether that came about.
  bool Pump();

  // The joint weights of an agent's variables, given some agents' data as of some times.
  Enumeration Referee(int agent, const std::map<int, absl::Time>& data,
                      Semiring semiring = Semiring::kSum) const;
  std::map<int, absl::Time> AllData() const;
  // Holds an answer against the data that it claims, and returns those claims.
  std::map<int, absl::Time> Check(int agent, const v1::QueryResponse& answer) const;
  // Whether an agent's readings are what they were then.
  bool Unchanged(int agent, absl::Time since) const;

  // Sees each call between agents, and by default delivers it.
  Interceptor network;
  int calls = 0;

 private:
  using Readings = std::map<VariableId, int>;

  const Readings& ReadingsAt(int agent, absl::Time time) const;
  Enumeration Enumerate(int agent, absl::Time time, bool with_prior) const;

  std::vector<Model> models_;
  Pairs ways_;
  absl::Time now_ = absl::FromUnixSeconds(1'000'000);
  FakeClock clock_{&now_};
  std::vector<std::unique_ptr<Store>> stores_;
  std::vector<std::map<absl::Time, Readings>> history_;
};

}  // namespace sepset::testing
