#include "tests/schedules/referee.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/model/moral_graph.h"
#include "common/rpc/timestamp.h"
#include "common/topology/agent_graph.h"
#include "tests/support/enumeration.h"

namespace sepset::testing {
namespace {

constexpr double kAgreement = 1e-9;

bool Agree(double a, double b) { return std::abs(a - b) <= kAgreement; }

// The list's size if it has no such item.
template <typename List, typename... Projection>
int Find(const List& list, const std::string& name, Projection... projection) {
  return static_cast<int>(std::ranges::find(list, name, projection...) - list.begin());
}

bool HasRealTable(const Model& model, const std::string& name) {
  const int id = Find(model.variables, name, &Variable::name);
  if (id == model.variables.size()) return false;
  const std::vector<double>& table = model.variables[id].table;
  return std::ranges::count(table, table[0]) < table.size();
}

}  // namespace

Referee::Referee(Plant& plant, const Topology& system, Model core)
    : plant_(plant),
      system_(system),
      core_(std::move(core)),
      joint_states_(1),
      history_(plant.size()) {
  for (const Variable& variable : core_.variables) {
    std::vector<std::vector<int>> longer;
    for (const std::vector<int>& states : joint_states_) {
      for (int state = 0; state < variable.states.size(); ++state) {
        longer.emplace_back(states).push_back(state);
      }
    }
    joint_states_ = std::move(longer);
  }
  bool ignores = false;
  prior_ = Weigh(core_, std::vector<bool>(core_.variables.size(), system.sensing.has_value()), {},
                 ignores);
  for (int agent = 0; agent < plant.size(); ++agent) Note(agent, {});
}

// Of equal tables, that of the first agent by name counts. A uniform one changes only the scale.
bool Referee::TableCounts(int agent, const Variable& variable) {
  if (Find(core_.variables, variable.name, &Variable::name) == core_.variables.size()) return true;
  if (system_.sensing) return false;
  int first_holder = -1;
  for (int other = 0; other < plant_.size(); ++other) {
    const Model& model = plant_.machine(other).model;
    if (HasRealTable(model, variable.name)) return other == agent;
    const bool holds =
        Find(model.variables, variable.name, &Variable::name) < model.variables.size();
    if (holds && first_holder < 0) first_holder = other;
  }
  return first_holder == agent;
}

std::vector<double> Referee::Weigh(const Model& model, const std::vector<bool>& counts,
                                   const Observed& evidence, bool& ignores) const {
  Enumeration joint(StateCounts(model));
  std::vector<VariableId> in_core;
  for (VariableId id = 0; id < model.variables.size(); ++id) {
    const Variable& variable = model.variables[id];
    if (Find(core_.variables, variable.name, &Variable::name) < core_.variables.size())
      in_core.push_back(id);
    std::vector<VariableId> family = variable.parents;
    family.push_back(id);
    if (counts[id]) joint.Multiply(family, variable.table);
    const auto observed = evidence.find(variable.name);
    if (observed == evidence.end()) continue;
    const int state = Find(variable.states, observed->second);
    if (state == variable.states.size()) {
      ignores = true;
    } else {
      joint.Observe({.findings = {{id, state}}, .ends = {1}}, 0);
    }
  }
  const std::vector<long double> table = joint.SumOnto(in_core);
  std::vector<double> weights;
  weights.reserve(joint_states_.size());
  for (const std::vector<int>& states : joint_states_) {
    size_t entry = 0;
    for (const VariableId id : in_core) {
      const Variable& copy = model.variables[id];
      const int original = Find(core_.variables, copy.name, &Variable::name);
      entry = entry * copy.states.size() +
              Find(copy.states, core_.variables[original].states[states[original]]);
    }
    weights.push_back(static_cast<double>(table[entry]));
  }
  return weights;
}

void Referee::Note(int agent, const Observed& evidence) {
  const Plant::Machine& machine = plant_.machine(agent);
  std::vector<bool> counts;
  counts.reserve(machine.model.variables.size());
  for (const Variable& variable : machine.model.variables)
    counts.push_back(TableCounts(agent, variable));
  if (!history_[agent].empty()) history_[agent].back().until = plant_.now();
  Holding& holding = history_[agent].emplace_back(
      Holding{.from = plant_.now(), .date_error = machine.clock.error()});
  holding.weights = Weigh(machine.model, counts, evidence, holding.ignores_evidence);
}

std::vector<int> Referee::Beyond(int agent, int part) const {
  const AgentGraph graph(system_);
  std::vector<int> order = {agent};
  std::vector<int> beyond;
  for (size_t next = 0; next < order.size(); ++next) {
    for (const auto& [neighbour, link] : graph.neighbours(order[next])) {
      if (std::ranges::count(order, neighbour) > 0) continue;
      order.push_back(neighbour);
      if (neighbour == part || std::ranges::count(beyond, order[next]) > 0)
        beyond.push_back(neighbour);
    }
  }
  return beyond;
}

Referee::Candidates Referee::Claimed(int agent, const v1::GetStatusResponse& status) {
  const auto true_time = [&](const google::protobuf::Timestamp& date) {
    return FromTimestamp(date) - plant_.machine(agent).clock.error();
  };
  std::vector<absl::Time> since(plant_.size(), absl::InfinitePast());
  if (status.has_communicated_at())
    since.assign(plant_.size(), true_time(status.communicated_at()));
  for (const v1::Stale& part : status.stale()) {
    if (part.ignores_evidence()) continue;
    for (const int other : Beyond(agent, plant_.IndexOf(part.agent()))) {
      since[other] = std::max(since[other],
                              part.has_since() ? true_time(part.since()) : absl::InfiniteFuture());
    }
  }
  Candidates candidates(plant_.size());
  for (int other = 0; other < plant_.size(); ++other) {
    if (since[other] == absl::InfiniteFuture()) continue;
    for (const Holding& holding : history_[other]) {
      if (holding.until >= since[other]) candidates[other].push_back(&holding);
    }
  }
  return candidates;
}

Referee::Candidates Referee::Claimed(const v1::Coverage& coverage) const {
  Candidates candidates(history_.size());
  for (const v1::Source& source : coverage.sources()) {
    const int other = plant_.IndexOf(source.agent());
    for (const Holding& holding : history_[other]) {
      const absl::Time made = FromTimestamp(source.as_of()) - holding.date_error;
      if (holding.from <= made && made <= holding.until) candidates[other].push_back(&holding);
    }
    EXPECT_FALSE(candidates[other].empty()) << source.agent() << "'s clock never read that";
  }
  return candidates;
}

bool Referee::Matches(const absl::StatusOr<v1::QueryResponse>& answer,
                      const std::vector<double>& weights) const {
  const double total = std::reduce(weights.begin(), weights.end());
  if (!answer.ok() || total == 0) return !answer.ok() && total == 0;
  if (answer->has_log_evidence() && !Agree(answer->log_evidence(), std::log(total))) return false;
  for (const v1::Marginal& marginal : answer->marginals()) {
    const int id = Find(core_.variables, marginal.variable(), &Variable::name);
    if (id == core_.variables.size()) continue;
    std::vector<double> sums(marginal.states_size());
    for (size_t i = 0; i < weights.size(); ++i) sums[joint_states_[i][id]] += weights[i];
    for (int i = 0; i < marginal.states_size(); ++i) {
      const double expected = sums[Find(core_.variables[id].states, marginal.states(i))] / total;
      if (!Agree(marginal.probabilities(i), expected)) return false;
    }
  }
  return true;
}

bool Referee::AnyMatches(const absl::StatusOr<v1::QueryResponse>& answer,
                         const Candidates& candidates, size_t agent,
                         const std::vector<double>& weights) const {
  if (agent == candidates.size()) return Matches(answer, weights);
  if (candidates[agent].empty()) return AnyMatches(answer, candidates, agent + 1, weights);
  return std::any_of(
      candidates[agent].rbegin(), candidates[agent].rend(), [&](const Holding* holding) {
        if (holding->ignores_evidence && answer.ok() && answer->stale().empty() &&
            answer->ignored_evidence().empty()) {
          return false;
        }
        std::vector<double> product(weights.size());
        std::ranges::transform(weights, holding->weights, product.begin(), std::multiplies());
        return AnyMatches(answer, candidates, agent + 1, product);
      });
}

::testing::AssertionResult Referee::Judge(int agent, bool current) {
  const absl::StatusOr<v1::QueryResponse> answer = plant_.Query(agent);
  v1::GetStatusResponse status = plant_.Status(agent);
  const auto failure = [&](std::string_view what) {
    return ::testing::AssertionFailure()
           << plant_.name(agent) << ": " << what << "\n"
           << (answer.ok() ? answer->ShortDebugString() : Error(answer)) << "\n"
           << status.ShortDebugString();
  };
  const bool impossible = Error(answer).starts_with("the evidence is impossible");
  if (!answer.ok() && !impossible) return failure("there is no answer");
  if (impossible != status.impossible_evidence())
    return failure("the status disagrees with the answer");

  Candidates latest;
  for (const std::vector<Holding>& holdings : history_) latest.push_back({&holdings.back()});
  Candidates claimed(plant_.size());
  if (!system_.sensing) {
    if (answer.ok()) {
      *status.mutable_stale() = answer->stale();
      if (answer->has_communicated_at())
        *status.mutable_communicated_at() = answer->communicated_at();
    }
    claimed = Claimed(agent, status);
  } else if (answer.ok()) {
    claimed = Claimed(answer->interpretation().coverage());
  } else {
    // A station's refusal gives no times.
    for (int other = 0; other < plant_.size(); ++other) {
      for (const Holding& holding : history_[other]) claimed[other].push_back(&holding);
    }
  }
  claimed[agent] = latest[agent];

  const bool is_latest = AnyMatches(answer, latest, 0, prior_);
  ++answers;
  outdated_answers += is_latest ? 0 : 1;
  impossible_answers += impossible ? 1 : 0;
  if (!AnyMatches(answer, claimed, 0, prior_))
    return failure("nothing that it claims gives this answer");
  if (!current) return ::testing::AssertionSuccess();
  if (!is_latest) return failure("the answer lacks some of the present evidence");
  for (const v1::Stale& part : status.stale()) {
    if (!part.ignores_evidence() ||
        !history_[plant_.IndexOf(part.agent())].back().ignores_evidence) {
      return failure("the answer is called stale");
    }
  }
  if (system_.sensing && answer.ok() && status.stale().empty() &&
      !answer->interpretation().coverage().exact()) {
    return failure("the answer is not called exact");
  }
  return ::testing::AssertionSuccess();
}

}  // namespace sepset::testing
