// Exact inference under one compilation, for the live evidence and for the batches under way.
#pragma once

#include <memory>
#include <utility>

#include "agent/inference/batches.h"
#include "agent/inference/belief_state.h"
#include "agent/inference/explanation.h"
#include "agent/inference/inference_mode.h"

namespace sepset {

class ExactInference : public InferenceMode {
 public:
  ExactInference(std::shared_ptr<const Subnet> subnet, const InferenceInputs& inputs);

  absl::Status Query(const CallContext& context, const v1::QueryRequest& request,
                     v1::QueryResponse* response) override;
  absl::Status RankTests(const CallContext& context, const v1::RankTestsRequest& request,
                         v1::RankTestsResponse* response) override;
  absl::Status TakeAnswers(const CallContext& context, const v1::TakeAnswersRequest& request,
                           v1::TakeAnswersResponse* response) override;
  absl::Status Communicate(const CallContext& context, const v1::CommunicateRequest& request,
                           v1::CommunicateResponse* response) override;
  absl::Status CollectBelief(const CallContext& context, const v1::CollectBeliefRequest& request,
                             v1::CollectBeliefResponse* response) override;
  absl::Status DistributeBelief(const CallContext& context,
                                const v1::DistributeBeliefRequest& request,
                                v1::DistributeBeliefResponse* response) override;
  absl::Status DistributeExplanation(const CallContext& context,
                                     const v1::DistributeExplanationRequest& request,
                                     v1::DistributeExplanationResponse* response) override;
  absl::Status LoadCases(const CallContext& context, const v1::LoadCasesRequest& request) override;
  void Describe(const v1::DescribeRequest& request, v1::DescribeResponse* response) const override;
  void AddStatus(v1::GetStatusResponse* status) const override;
  absl::Status PushAndSave(absl::Time deadline) override;
  absl::Status Maintain(absl::Time deadline) override;

 private:
  // The state of the live evidence or of one batch: what a v1::Scope refers to.
  struct Scope {
    template <typename... Args>
    explicit Scope(Args&&... args) : beliefs(std::forward<Args>(args)...) {}

    BeliefState beliefs;
    Explainer explainer{beliefs};
  };

  const Neighbourhood& neighbourhood() const { return subnet_->neighbourhood(); }
  // The live scope for 0. The error is fit for a neighbour or the coordinator.
  absl::StatusOr<std::shared_ptr<Scope>> Find(uint64_t batch) const;
  // Passes a neighbour's call through the gate, and calls `handler` with its scope and link.
  absl::Status Serve(const CallContext& context, const v1::Scope& scope, const Message& request,
                     const Message& response, absl::FunctionRef<absl::Status(Scope&, int)> handler);

  absl::StatusOr<v1::Explanation> Explain(const CallContext& context,
                                          const std::vector<VariableId>& variables);
  // The error for impossible live evidence, which names what conflicts. For the owner alone.
  absl::Status DescribeConflict(const BeliefState::Snapshot& snapshot,
                                const std::stop_token& stop) const;

  const std::shared_ptr<const Subnet> subnet_;
  const Vocabulary& vocabulary_;
  const std::shared_ptr<Scope> live_;
  Batches<Scope> batches_;
};

}  // namespace sepset
