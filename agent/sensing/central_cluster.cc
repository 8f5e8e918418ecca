#include "agent/sensing/central_cluster.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "agent/links/neighbourhood.h"
#include "common/engine/model_problem.h"
#include "common/graph/triangulation.h"
#include "common/model/moral_graph.h"

namespace sepset {
namespace {

using std::numbers::ln2;

constexpr double kLogZero = -std::numeric_limits<double>::infinity();
// Agents multiply in different orders, and must still break ties alike.
constexpr double kTie = 1e-10;
// Below this logarithm a double is about to lose precision.
constexpr double kLeastPlainLog = -700;
// The trees are built before anyone knows how long the agent will run.
constexpr double kExpectedReadings = 1e4;
// For each case and joint state. A query holds up to five vectors at once: the others' summed and
// maximised likelihoods, a belief's values and exponents, and the belief's logarithms.
constexpr double kQueryBytesPerEntry = 5 * sizeof(double);

// Where a case's value for one of `listed` entries lies in a belief.
size_t PlaceInBelief(int cases, size_t listed, int index, size_t entry) {
  const int first = index - index % kBeliefGroup;
  return first * listed + entry * std::min(kBeliefGroup, cases - first) + (index - first);
}

Logs ToLogs(const Belief& belief, size_t entries) {
  Logs logs(belief.cases * entries, kLogZero);
  const size_t listed = belief.values.size() / belief.cases;
  for (int index = 0; index < belief.cases; ++index) {
    for (size_t entry = 0, rank = 0; entry < entries; ++entry) {
      if (!belief.support.empty() && (belief.support[entry / 8] >> entry % 8 & 1) == 0) continue;
      const size_t at = PlaceInBelief(belief.cases, listed, index, rank++);
      const int64_t power =
          belief.scales[index] + (belief.exponents.empty() ? 0 : belief.exponents[at]);
      logs[index * entries + entry] =
          std::log(belief.values[at]) + ln2 * static_cast<double>(power);
    }
  }
  return logs;
}

std::shared_ptr<const Belief> ToBelief(const Logs& logs, int cases, size_t entries) {
  if (logs.empty()) return nullptr;
  Belief belief{.cases = cases,
                .values = std::vector<double>(cases * entries),
                .scales = std::vector<int64_t>(cases)};
  for (int index = 0; index < cases; ++index) {
    const std::span row(&logs[index * entries], entries);
    const double top = std::ranges::max(row);
    if (top == kLogZero) continue;
    belief.scales[index] = std::llround(top / ln2);
    for (size_t entry = 0; entry < entries; ++entry) {
      const size_t at = PlaceInBelief(cases, entries, index, entry);
      double log = row[entry] - ln2 * static_cast<double>(belief.scales[index]);
      if (log < kLeastPlainLog && log != kLogZero) {
        belief.exponents.resize(belief.values.size());
        belief.exponents[at] = std::llround(log / ln2);
        log -= ln2 * static_cast<double>(belief.exponents[at]);
      }
      belief.values[at] = std::exp(log);
    }
  }
  return std::make_shared<const Belief>(std::move(belief));
}

// Proportional to the exponentials, with the largest 1; all zero if they are.
std::vector<double> Weights(std::vector<double> logs) {
  const double top = std::ranges::max(logs);
  for (double& value : logs) value = top == kLogZero ? 0 : std::exp(value - top);
  return logs;
}

size_t FirstAtLeast(std::span<const double> values, double least) {
  return std::ranges::find_if(values, [=](double value) { return value >= least; }) -
         values.begin();
}

}  // namespace

absl::StatusOr<CentralCluster> CentralCluster::Compile(const Model& model,
                                                       std::vector<VariableId> events,
                                                       const std::shared_ptr<MemoryBudget>& budget,
                                                       const std::stop_token& stop) {
  CentralCluster cluster(model, std::move(events));
  Graph graph = MoralGraph(model);
  std::vector<Edge> among_events;
  cluster.states_by_name_.resize(model.variables.size());
  for (const VariableId event : cluster.events_) {
    cluster.states_by_name_[event] = StatesByName(model.variables[event]);
    for (const VariableId other : cluster.events_) among_events.push_back({event, other});
  }
  cluster.fill_ins_ = graph.AddEdges(among_events);
  const std::vector<int> state_counts = StateCounts(model);
  std::ranges::copy(graph.AddEdges(Triangulate(graph, {state_counts, kExpectedReadings, stop})),
                    std::back_inserter(cluster.fill_ins_));
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(stop));
  cluster.junction_tree_ = BuildJunctionTree(graph);

  // The engine sees the events as the d-sepset of a single link.
  Problem problem = ProblemOf(model, cluster.junction_tree_);
  problem.belief_order = cluster.states_by_name_;
  problem.links = {{BuildLinkageTree(graph, cluster.events_)}};
  problem.root_link = 0;
  problem.stop = stop;
  const double joint_states = TableEntries(problem.links[0].linkage_tree, problem.state_counts);
  problem.reserved_bytes = kQueryBytesPerEntry * joint_states;
  cluster.budget_ = budget;
  SEPSET_ASSIGN_OR_RETURN(cluster.engine_, Engine::Compile(problem, budget));
  const MemoryBudget::Claim memory = budget->Reserve(problem.reserved_bytes);
  cluster.prior_.resize(joint_states);
  cluster.prior_ = cluster.Joint({.ends = {0}}, Semiring::kSum, stop);
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(stop));
  return cluster;
}

MemoryBudget::Claim CentralCluster::ReserveVectors(int cases) const {
  return budget_->Reserve(kQueryBytesPerEntry * joint_states() * cases);
}

Logs CentralCluster::Joint(const Cases& cases, Semiring semiring,
                           const std::stop_token& stop) const {
  const Answer answer =
      engine_->Evaluate({.semiring = semiring, .cases = &cases, .outgoing = {0}, .stop = stop});
  if (answer.stopped) return {};
  return ToLogs(*answer.outgoing[0], joint_states());
}

Logs CentralCluster::Likelihoods(const Cases& cases, Semiring semiring,
                                 const std::stop_token& stop) const {
  const MemoryBudget::Claim memory = ReserveVectors(cases.size());
  Logs logs = Joint(cases, semiring, stop);
  for (size_t first = 0; first < logs.size(); first += joint_states()) {
    for (size_t state = 0; state < joint_states(); ++state) {
      if (prior_[state] != kLogZero) logs[first + state] -= prior_[state];
    }
  }
  return logs;
}

double CentralCluster::Change(const Logs& before, const Logs& after) const {
  double least = -kLogZero;
  double most = kLogZero;
  for (size_t state = 0; state < joint_states(); ++state) {
    const double from = before.empty() ? 0 : before[state];
    const double to = after.empty() ? 0 : after[state];
    if (prior_[state] == kLogZero || (from == kLogZero && to == kLogZero)) continue;
    if (from == kLogZero || to == kLogZero) return -kLogZero;
    least = std::min(least, to - from);
    most = std::max(most, to - from);
  }
  return most - least;
}

std::vector<double> CentralCluster::SumOnto(std::vector<double> weights,
                                            std::span<const VariableId> kept) const {
  size_t inner = weights.size();
  for (const VariableId event : events_) {
    const size_t states = states_by_name_[event].size();
    inner /= states;
    if (std::ranges::count(kept, event) > 0) continue;
    std::vector<double> sums(weights.size() / states);
    for (size_t block = 0; block < weights.size() / inner; ++block) {
      double* const sum = &sums[block / states * inner];
      for (size_t i = 0; i < inner; ++i) sum[i] += weights[block * inner + i];
    }
    weights = std::move(sums);
  }
  return weights;
}

std::vector<double> CentralCluster::Marginal(std::span<const double> logs, VariableId event) const {
  const MemoryBudget::Claim memory = ReserveVectors(1);
  std::vector<double> marginal = SumOnto(Weights({logs.begin(), logs.end()}), {&event, 1});
  const double total = std::reduce(marginal.begin(), marginal.end());
  for (double& probability : marginal) probability /= total;
  return marginal;
}

std::vector<Finding> CentralCluster::Decode(size_t joint_state,
                                            std::span<const VariableId> events) const {
  std::vector<Finding> findings(events.size());
  for (size_t i = events.size(); i-- > 0;) {
    const std::vector<int>& states = states_by_name_[events[i]];
    findings[i] = {events[i], states[joint_state % states.size()]};
    joint_state /= states.size();
  }
  return findings;
}

Answer CentralCluster::Marginals(const Cases& cases, const Logs& others,
                                 std::span<const VariableId> variables,
                                 const std::stop_token& stop) const {
  const std::shared_ptr<const Belief> belief = ToBelief(others, cases.size(), joint_states());
  return engine_->Evaluate({.cases = &cases,
                            .incoming = {&belief, 1},
                            .variables = variables,
                            .log_probability = true,
                            .stop = stop});
}

CentralCluster::Choice CentralCluster::Interpret(int cases, const Logs& all,
                                                 std::span<const VariableId> events,
                                                 const std::stop_token& stop) const {
  std::vector<VariableId> by_name(events.begin(), events.end());
  SortByName(*model_, by_name);
  Choice choice;
  for (int index = 0; index < cases && !stop.stop_requested(); ++index) {
    Logs posterior = prior_;
    for (size_t state = 0; state < joint_states() && !all.empty(); ++state) {
      posterior[state] += all[index * joint_states() + state];
    }
    const std::vector<double> weights = SumOnto(Weights(std::move(posterior)), by_name);
    const size_t best = FirstAtLeast(weights, std::ranges::max(weights) * (1 - kTie));
    const double total = std::reduce(weights.begin(), weights.end());
    choice.log_probabilities.push_back(total > 0 ? std::log(weights[best] / total) : kLogZero);
    const std::vector<Finding> findings = Decode(best, by_name);
    for (const VariableId event : events) {
      choice.states.push_back(std::ranges::find(findings, event, &Finding::variable)->state);
    }
  }
  return choice;
}

// The states of the events are chosen first, so that all agents with the same data choose the same.
CentralCluster::Choice CentralCluster::Explain(const Cases& cases, const Logs& others,
                                               std::span<const VariableId> variables,
                                               const std::stop_token& stop) const {
  Logs joint = Joint(cases, Semiring::kMax, stop);
  if (stop.stop_requested()) return {};
  for (size_t i = 0; i < joint.size() && !others.empty(); ++i) joint[i] += others[i];
  Choice choice;
  Cases given{.likelihoods = cases.likelihoods};
  for (int index = 0; index < cases.size(); ++index) {
    const std::span row(&joint[index * joint_states()], joint_states());
    const size_t best = FirstAtLeast(row, std::ranges::max(row) - kTie);
    choice.log_probabilities.push_back(row[best]);
    std::ranges::copy(cases.findings_of(index), std::back_inserter(given.findings));
    std::ranges::copy(Decode(best, events_), std::back_inserter(given.findings));
    given.EndCase();
  }
  choice.states =
      engine_
          ->Evaluate(
              {.semiring = Semiring::kMax, .cases = &given, .variables = variables, .stop = stop})
          .explanation;
  return choice;
}

}  // namespace sepset
