#include "tests/sensing/sensor_field.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "agent/base/memory_store.h"
#include "common/model/moral_graph.h"
#include "common/rpc/timestamp.h"

namespace sepset::testing {
namespace {

// A row is certain of one state with probability `certainty`.
void AddVariable(Model& model, const std::string& prefix, double certainty, std::mt19937& random) {
  Variable variable{.name = prefix + std::to_string(model.variables.size())};
  const size_t states = 2 + random() % 4 / 3;
  for (size_t state = 0; state < states; ++state)
    variable.states.push_back(fmt::format("s{}", state));
  size_t rows = 1;
  for (VariableId parent = 0; parent < model.variables.size(); ++parent) {
    if (random() % 2 == 0 || variable.parents.size() == 3) continue;
    variable.parents.push_back(parent);
    rows *= model.variables[parent].states.size();
  }
  std::uniform_real_distribution<double> uniform(0.05, 1);
  for (size_t row = 0; row < rows; ++row) {
    const bool certain = std::bernoulli_distribution(certainty)(random);
    std::vector<double> weights(states);
    for (double& weight : weights) weight = certain ? 0 : uniform(random);
    weights[random() % states] = 1;
    const double total = std::reduce(weights.begin(), weights.end());
    for (const double weight : weights) variable.table.push_back(weight / total);
  }
  model.variables.push_back(std::move(variable));
}

std::vector<VariableId> FirstVariables(int count) {
  std::vector<VariableId> variables(count);
  std::iota(variables.begin(), variables.end(), 0);
  return variables;
}

}  // namespace

Vendors FieldOf(std::vector<Model> models, int events, const Pairs& links) {
  Vendors vendors;
  vendors.system.sensing = Topology::Sensing();
  for (int event = 0; event < events; ++event) {
    vendors.system.sensing->events.push_back(models[0].variables[event].name);
  }
  for (Model& model : models)
    vendors.Add(fmt::format("a{}", vendors.models.size()), std::move(model));
  for (const auto& [a, b] : links) {
    vendors.system.links.push_back({fmt::format("a{}", a), fmt::format("a{}", b)});
  }
  return vendors;
}

Vendors RandomField(int agents, const Pairs& links, std::mt19937& random) {
  Model prior;
  const int events = 1 + random() % 3;
  for (int event = 0; event < events; ++event)
    AddVariable(prior, "e", event > 0 ? 0.15 : 0, random);
  std::vector<Model> models(agents, prior);
  for (Model& model : models) {
    for (int count = 1 + random() % 3; count > 0; --count) {
      AddVariable(model, "d", random() % 6 == 0 ? 1 : 0, random);
    }
  }
  return FieldOf(std::move(models), events, links);
}

Pairs RandomLinks(int agents, int chords, std::mt19937& random) {
  Pairs links;
  for (int agent = 1; agent < agents; ++agent) {
    links.emplace_back(random() % 2 == 0 ? agent - 1 : random() % agent, agent);
  }
  for (int chord = 0; chord < chords; ++chord) {
    const std::pair<int, int> link(random() % agents, random() % agents);
    if (link.first < link.second && std::ranges::count(links, link) == 0) links.push_back(link);
  }
  return links;
}

SensorField::SensorField(const Vendors& vendors)
    : Simulation(vendors), models_(vendors.models), history_(size(), {{absl::InfinitePast(), {}}}) {
  for (const Topology::Link& link : system().links) {
    ways_.emplace_back(Index(link.a), Index(link.b));
    ways_.emplace_back(Index(link.b), Index(link.a));
  }
  for (int agent = 0; agent < size(); ++agent) {
    stores_.push_back(std::make_unique<MemoryStore>());
    Restart(agent);
  }
  intercept = [this](const std::string& from, const Call& call, const auto& deliver) {
    ++calls;
    return network ? network(from, call, deliver) : deliver();
  };
}

void SensorField::Restart(int agent) {
  Model model = models_[agent];
  for (Variable& variable : model.variables) {
    if (agent % 2 == 0) break;
    std::ranges::reverse(variable.states);
    std::ranges::reverse(variable.table);
  }
  Start(agent, std::move(model), [&](AgentOptions& options) {
    options.store = stores_[agent].get();
    options.clock = &clock_;
  });
}

void SensorField::Read(int agent, VariableId variable, int state) {
  Wait(absl::Microseconds(1));
  Readings readings = ReadingsAt(agent, now_);
  const std::string& name = models_[agent].variables[variable].name;
  if (state < 0) {
    readings.erase(variable);
    ASSERT_OK(Retract(agent, name));
  } else {
    readings[variable] = state;
    ASSERT_OK(Observe(agent, name, fmt::format("s{}", state)));
  }
  history_[agent][now_] = std::move(readings);
}

absl::Time SensorField::Send(int from, int to) const {
  return agent(from).Send(name(to), absl::InfiniteFuture()) + clock_.DateOffset();
}

bool SensorField::Pump() {
  for (int round = 0; round < 10 * size() + 10; ++round) {
    const int before = calls;
    for (const auto& [from, to] : ways_) Send(from, to);
    if (calls == before) return true;
  }
  return false;
}

const SensorField::Readings& SensorField::ReadingsAt(int agent, absl::Time time) const {
  return std::prev(history_[agent].upper_bound(time))->second;
}

bool SensorField::Unchanged(int agent, absl::Time since) const {
  return ReadingsAt(agent, since) == ReadingsAt(agent, now_);
}

Enumeration SensorField::Enumerate(int agent, absl::Time time, bool with_prior) const {
  const Model& model = models_[agent];
  Enumeration joint(StateCounts(model));
  for (VariableId id = with_prior ? 0 : events(); id < model.variables.size(); ++id) {
    std::vector<VariableId> family = model.variables[id].parents;
    family.push_back(id);
    joint.Multiply(family, model.variables[id].table);
  }
  Cases cases;
  for (const auto& [variable, state] : ReadingsAt(agent, time)) {
    cases.findings.push_back({variable, state});
  }
  cases.EndCase();
  joint.Observe(cases, 0);
  return joint;
}

Enumeration SensorField::Referee(int agent, const std::map<int, absl::Time>& data,
                                 Semiring semiring) const {
  const std::vector<VariableId> scope = FirstVariables(events());
  Enumeration joint = Enumerate(agent, data.at(agent), /*with_prior=*/true);
  for (const auto& [other, time] : data) {
    if (other == agent) continue;
    const Enumeration theirs = Enumerate(other, time, /*with_prior=*/false);
    joint.Multiply(scope,
                   semiring == Semiring::kSum ? theirs.SumOnto(scope) : theirs.MaxOnto(scope));
  }
  return joint;
}

std::map<int, absl::Time> SensorField::AllData() const {
  std::map<int, absl::Time> data;
  for (int agent = 0; agent < size(); ++agent) data[agent] = now_;
  return data;
}

std::map<int, absl::Time> SensorField::Check(int agent, const v1::QueryResponse& answer) const {
  const v1::Interpretation& interpretation = answer.interpretation();
  const v1::Coverage& coverage = interpretation.coverage();
  std::map<int, absl::Time> data;
  for (const v1::Source& source : coverage.sources()) {
    data[Index(source.agent())] = FromTimestamp(source.as_of());
  }
  EXPECT_EQ(data.size() + coverage.missing_size(), size());
  EXPECT_TRUE(Unchanged(agent, data.at(agent)));
  EXPECT_TRUE(!coverage.exact() || data.size() == size());
  EXPECT_EQ(answer.has_log_evidence(), coverage.exact());

  const Enumeration joint = Referee(agent, data);
  if (coverage.exact()) {
    EXPECT_NEAR(answer.log_evidence(), joint.LogSum(), 1e-10);
  }
  for (const v1::Marginal& marginal : answer.marginals()) {
    const std::vector<double> expected = joint.Marginal(Index(marginal.variable()));
    for (int i = 0; i < marginal.states_size(); ++i) {
      EXPECT_NEAR(marginal.probabilities(i), expected[Index(marginal.states(i))], 1e-11);
    }
  }
  std::vector<VariableId> decided;
  size_t chosen = 0;
  for (const v1::Assignment& event : interpretation.events()) {
    decided.push_back(Index(event.variable()));
    chosen = chosen * models_[agent].variables[decided.back()].states.size() + Index(event.state());
  }
  const std::vector<long double> weights = joint.SumOnto(decided);
  const long double total = joint.SumOnto({})[0];
  EXPECT_NEAR(interpretation.probability(), weights[chosen] / total, 1e-11);
  EXPECT_NEAR(interpretation.probability(), std::ranges::max(weights) / total, 1e-9);
  return data;
}

}  // namespace sepset::testing
