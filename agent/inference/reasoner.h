// Exact inference under one compilation: the live situation, and the batches under way.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <utility>

#include "agent/inference/explanation.h"
#include "agent/inference/situation.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// A situation, with its most probable explanation.
struct Inquiry {
  template <typename... Args>
  explicit Inquiry(Args&&... args) : situation(std::forward<Args>(args)...) {}

  Situation situation;
  Explainer explainer{situation};
};

// Thread-safe.
class Reasoner {
 public:
  // Beyond this many, loading a batch drops the oldest, whose owner must have given it up.
  static constexpr int kMaxBatches = 256;

  Reasoner(std::shared_ptr<const Subnet> subnet, Situation::EvidenceSource evidence,
           uint64_t incarnation);

  const Subnet& subnet() const { return *subnet_; }
  Inquiry& live() const { return *live_; }
  // The live inquiry for 0. The error is fit for a neighbour or the coordinator.
  absl::StatusOr<std::shared_ptr<Inquiry>> Find(uint64_t batch) const;

  absl::Status LoadCases(const v1::LoadCasesRequest& request);
  absl::Status TakeAnswers(uint64_t batch, v1::TakeAnswersResponse* response);

 private:
  const std::shared_ptr<const Subnet> subnet_;
  const std::shared_ptr<Inquiry> live_;

  mutable std::mutex mutex_;
  std::deque<std::pair<uint64_t, std::shared_ptr<Inquiry>>> batches_;  // Oldest first.
};

}  // namespace sepset
