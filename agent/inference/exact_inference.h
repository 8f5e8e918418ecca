// Exact inference under one compilation: the live belief state, and the batches under way.
#pragma once

#include <memory>
#include <utility>

#include "agent/inference/batches.h"
#include "agent/inference/belief_state.h"
#include "agent/inference/explanation.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// A belief state, with its most probable explanation.
struct Inquiry {
  template <typename... Args>
  explicit Inquiry(Args&&... args) : belief_state(std::forward<Args>(args)...) {}

  BeliefState belief_state;
  Explainer explainer{belief_state};
};

// Thread-safe.
class ExactInference {
 public:
  ExactInference(std::shared_ptr<const Subnet> subnet, EvidenceSource evidence);

  const Subnet& subnet() const { return *subnet_; }
  Inquiry& live() const { return *live_; }
  // The live inquiry for 0. The error is fit for a neighbour or the coordinator.
  absl::StatusOr<std::shared_ptr<Inquiry>> Find(uint64_t batch) const;

  // The error for impossible live evidence, which names what conflicts. For the owner alone.
  absl::Status DescribeConflict() const;

  // Adds the phase, what is stale, and whether the evidence is impossible.
  void Report(v1::GetStatusResponse* status) const;

  absl::Status LoadCases(const v1::LoadCasesRequest& request);
  absl::Status TakeAnswers(uint64_t batch, v1::TakeAnswersResponse* response);

 private:
  const std::shared_ptr<const Subnet> subnet_;
  const std::shared_ptr<Inquiry> live_;
  Batches<Inquiry> batches_;
};

}  // namespace sepset
