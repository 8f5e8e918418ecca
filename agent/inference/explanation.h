// The most probable explanation: a collect with max in place of sum, after which each agent passes
// its choice for the d-sepsets outward, so that ties break the same way everywhere.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "agent/inference/belief_state.h"
#include "common/base/mutex.h"

namespace sepset {

// Thread-safe. Where two explanations overlap in time, an agent finishes only the one that it
// collected last, so no two agents end with parts of different ones.
class Explainer {
 public:
  struct Explanation {
    std::vector<double> log_probabilities;  // By case.
    std::vector<int> states;                // By case, then by variable of the model.
    bool has_scale = false;  // Otherwise the probabilities show only which cases are impossible.
  };

  // `belief_state` must outlive the explainer.
  explicit Explainer(BeliefState& belief_state) : belief_state_(belief_state) {}

  // With this agent as the root. Fails unless every agent takes part.
  absl::Status RunAsRoot(absl::Time deadline, const std::stop_token& stop);

  absl::Status Answer(int caller, const v1::CollectBeliefRequest& request,
                      v1::CollectBeliefResponse* response, absl::Time deadline);
  absl::Status Answer(int caller, const v1::DistributeExplanationRequest& request,
                      absl::Time deadline);

  // Null if there is none, or the evidence here or a neighbour's belief has changed since.
  std::shared_ptr<const Explanation> Current() const;

 private:
  struct Collected {
    uint64_t id = 0;
    int caller = kNoLink;
    BeliefState::InputVersion inputs;
    LinkBeliefs beliefs;  // Maximised, and null on the caller's link.
  };

  absl::StatusOr<std::shared_ptr<const Collected>> Collect(uint64_t id, int caller,
                                                           absl::Time deadline);
  // Chooses this agent's states given `cases`. `explanation` has the probabilities that the caller
  // sent, and at the root none.
  absl::Status Choose(const std::shared_ptr<const Collected>& collected, const Cases& cases,
                      Explanation explanation, absl::Time deadline, const std::stop_token& stop);
  absl::Status Distribute(const Collected& collected, const Explanation& explanation,
                          absl::Time deadline) const;

  const Neighbourhood& neighbourhood() const { return belief_state_.subnet().neighbourhood(); }

  BeliefState& belief_state_;
  mutable Mutex mutex_;
  std::shared_ptr<const Collected> collected_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Explanation> explanation_ ABSL_GUARDED_BY(mutex_);  // Of `collected_`.
};

}  // namespace sepset
