// Exact inference in one subnet, given its evidence and its neighbours' beliefs.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "common/base/status.h"
#include "common/engine/belief.h"
#include "common/graph/junction_tree.h"
#include "common/model/evidence.h"

namespace sepset {

class MemoryBudget;

// What an engine is compiled from. Nothing in it is used once Engine::Compile has returned.
struct Problem {
  struct Factor {
    std::vector<VariableId> scope;   // Lies within a clique of the junction tree.
    std::span<const double> values;  // The first variable of the scope is slowest.
  };
  struct Link {
    JunctionTree linkage_tree;
  };

  std::vector<int> state_counts;
  // The order in which beliefs list each variable's states: belief_order[v][i] is the state that
  // comes i-th. Empty, for one variable or for all, means the variable's own order.
  std::vector<std::vector<int>> belief_order;
  std::vector<Factor> factors;  // A variable may be in none: its table counts elsewhere.
  JunctionTree junction_tree;
  std::vector<Link> links;
  int root_link = -1;  // The link that beliefs are usually collected towards, if any.
  // Compiling skips the optimisations that would cost more time than they save over this many
  // cases. Any number may still be asked.
  double expected_cases = std::numeric_limits<double>::infinity();
  // What the caller reserves from the memory budget while it has one case evaluated.
  double reserved_bytes = 0;
  // Once a stop is requested, Engine::Compile soon fails with kCancelled.
  std::stop_token stop;
};

// One evaluation: what is known in some independent cases, and what is wanted of them.
struct Question {
  // kSum gives marginals and P(evidence); kMax the most probable explanation and its probability.
  Semiring semiring = Semiring::kSum;
  const Cases* cases = nullptr;
  // One for each link, for as many cases as `cases`. Null stands for a table of ones.
  std::span<const std::shared_ptr<const Belief>> incoming;

  std::vector<int> outgoing;  // The links to compute a belief for.
  // Normalise every outgoing belief. If false, one is normalised only if a belief in it was.
  bool normalise = false;
  // The variables to report: their marginals under kSum, their part in the explanation under kMax.
  std::span<const VariableId> variables;
  bool log_probability = false;  // Implied by any `variables`.
  // Once a stop is requested, the evaluation gives up after the table that it is computing.
  std::stop_token stop;
};

struct Answer {
  // One for each of Question::outgoing. None depends on the belief that came over its own link.
  std::vector<std::shared_ptr<const Belief>> outgoing;
  // For each case; minus infinity exactly when it is impossible, and its other results are zeros.
  // If an incoming belief is normalised, the value tells no more than that.
  std::vector<double> log_probabilities;
  // Case by case, then in the order of Question::variables, then state by state.
  std::vector<double> marginals;
  // Case by case, then in the order of Question::variables.
  std::vector<int> explanation;
  // A stop was requested through Question::stop, and all the lists above are empty.
  bool stopped = false;
};

class Engine {
 public:
  // Keeps the tables of one case between questions, unless another call needs their memory, and
  // recomputes only what a change touches. An outgoing belief that no change has touched is the
  // same pointer as before. Not thread-safe, and must not outlive its engine.
  class Session {
   public:
    virtual ~Session() = default;
    virtual Answer Evaluate(const Question& question) = 0;
    // How many tables have been computed so far.
    virtual int64_t steps_run() const = 0;
  };

  // The engine's plan and tables stay within `budget`, together with those of the other engines
  // that share it; compiling and evaluating wait for room. Fails with the estimate, before any
  // table is allocated, if one case would not fit.
  static absl::StatusOr<std::unique_ptr<Engine>> Compile(
      const Problem& problem, const std::shared_ptr<MemoryBudget>& budget);
  virtual ~Engine() = default;

  // Answers any number of cases, several at a time in vector lanes. Thread-safe.
  virtual Answer Evaluate(const Question& question) const = 0;
  virtual std::unique_ptr<Session> NewSession() const = 0;

  // Checks that a neighbour's belief has the shape that `link` and `cases` call for, and that its
  // numbers are finite and not negative. Evaluate assumes this of every incoming belief.
  virtual absl::Status Validate(int link, int cases, const Belief& belief) const = 0;
  // The multiplications that all the marginals of one case take.
  virtual int64_t work_per_case() const = 0;
  // How many cases Evaluate answers at a time: a power of two, at most 16.
  virtual int lanes() const = 0;
};

}  // namespace sepset
