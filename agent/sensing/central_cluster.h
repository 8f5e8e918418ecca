// An agent's model, compiled around one cluster that holds all the events.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "agent/sensing/events_vector.h"
#include "common/engine/engine.h"
#include "common/engine/memory_budget.h"

namespace sepset {

// The most joint states that the events may have.
inline constexpr double kMaxJointStates = 1 << 24;

// Joint states are numbered with the events and their states in name order, the last event fastest.
// A function that takes a stop token gives up once a stop is requested. Its result is then
// meaningless, so the caller must check the token afterwards. Immutable, and so thread-safe.
class CentralCluster {
 public:
  // For each case, the most probable joint state of some variables.
  struct Choice {
    std::vector<int> states;  // Case by case, then by variable.
    std::vector<double> log_probabilities;
  };

  // `events` are in name order. `model` must outlive the result. An error holds private sizes.
  static absl::StatusOr<CentralCluster> Compile(const Model& model, std::vector<VariableId> events,
                                                const std::shared_ptr<MemoryBudget>& budget,
                                                const std::stop_token& stop);

  const std::vector<VariableId>& events() const { return events_; }
  const Engine& engine() const { return *engine_; }
  const std::vector<Edge>& fill_ins() const { return fill_ins_; }
  const JunctionTree& junction_tree() const { return junction_tree_; }
  size_t joint_states() const { return prior_.size(); }
  const Logs& prior() const { return prior_; }

  // P(evidence | events), with the other variables summed or maximised out.
  Logs Likelihoods(const Cases& cases, Semiring semiring, const std::stop_token& stop) const;
  // The most by which the log odds of two joint states differ between two likelihoods of one case.
  double Change(const Logs& before, const Logs& after) const;
  // The marginal of an event under a distribution over the joint states, by state in name order.
  std::vector<double> Marginal(std::span<const double> logs, VariableId event) const;

  // Waits for the memory of the vectors that one query of so many cases makes, arguments included.
  // The caller of the three functions below holds it. Those above take it themselves, so they must
  // not be called while it is held.
  [[nodiscard]] MemoryBudget::Claim ReserveVectors(int cases) const;

  // In each of these `others` is the likelihood of the other agents' data.
  Answer Marginals(const Cases& cases, const Logs& others, std::span<const VariableId> variables,
                   const std::stop_token& stop) const;
  // Of some events, with the rest summed out. `all` is the likelihood of all the data, and the
  // probabilities are posterior.
  Choice Interpret(int cases, const Logs& all, std::span<const VariableId> events,
                   const std::stop_token& stop) const;
  // Of all the variables, of which `variables` are reported. The probabilities are joint.
  Choice Explain(const Cases& cases, const Logs& others, std::span<const VariableId> variables,
                 const std::stop_token& stop) const;

 private:
  CentralCluster(const Model& model, std::vector<VariableId> events)
      : model_(&model), events_(std::move(events)) {}

  // P(events, evidence).
  Logs Joint(const Cases& cases, Semiring semiring, const std::stop_token& stop) const;
  // Sums out the events that `kept`, in name order, lacks.
  std::vector<double> SumOnto(std::vector<double> weights, std::span<const VariableId> kept) const;
  // `events` are in name order.
  std::vector<Finding> Decode(size_t joint_state, std::span<const VariableId> events) const;

  const Model* model_;
  std::vector<VariableId> events_;
  std::vector<std::vector<int>> states_by_name_;  // By variable, for the events alone.
  std::shared_ptr<MemoryBudget> budget_;
  std::unique_ptr<Engine> engine_;
  std::vector<Edge> fill_ins_;  // Those that join the events too.
  JunctionTree junction_tree_;
  Logs prior_;
};

}  // namespace sepset
