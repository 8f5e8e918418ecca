// The numbers of the live evidence or of one batch: the latest belief from each neighbour, and the
// engine's work on them.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "agent/inference/subnet.h"

namespace sepset {

// One for each link. Null stands for a neighbour that has sent none.
using LinkBeliefs = std::vector<std::shared_ptr<const Belief>>;

// Whether none is normalised, so that the probability of the evidence can be computed from them.
bool HaveScale(const LinkBeliefs& beliefs);

// Evaluations that are stopped fail with kCancelled. Not thread-safe.
class Evaluation {
 public:
  // For the live evidence. It keeps an engine session, which recomputes only what changes. `subnet`
  // must outlive it.
  explicit Evaluation(const Subnet& subnet);
  // For a batch. Once every neighbour's belief is in, the pass that computes the outgoing beliefs
  // also computes the marginals of `queried`, which are kept for Query.
  Evaluation(const Subnet& subnet, std::vector<VariableId> queried);

  const LinkBeliefs& beliefs() const { return beliefs_; }
  // How often a belief has been replaced.
  int64_t beliefs_changed() const { return beliefs_changed_; }
  void SetBelief(int link, std::shared_ptr<const Belief> belief);

  // The belief to send over each of `links`.
  absl::StatusOr<std::vector<std::shared_ptr<const Belief>>> OutgoingBeliefs(
      const Cases& evidence, const std::vector<int>& links, const std::stop_token& stop);
  // The marginals of `variables`, and the log probability of each case.
  absl::StatusOr<Answer> Query(const Cases& evidence, std::span<const VariableId> variables,
                               const std::stop_token& stop);

  // These two are for the live evidence only.
  // Whether this evidence and these beliefs together have probability zero.
  bool IsImpossible(const Cases& evidence, const LinkBeliefs& beliefs);
  int64_t tables_computed() const { return session_->steps_run(); }

 private:
  // Adds the neighbours' beliefs to the question.
  absl::StatusOr<Answer> Evaluate(Question question);

  const Subnet& subnet_;
  const std::unique_ptr<Engine::Session> session_;  // Null for a batch.
  const std::vector<VariableId> queried_;
  LinkBeliefs beliefs_;
  int64_t beliefs_changed_ = 0;
  std::optional<Answer> batch_answer_;
};

}  // namespace sepset
