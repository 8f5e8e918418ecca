// Sensor interpretation under one compilation, for the live readings and for the batches under way.
#pragma once

#include <memory>
#include <vector>

#include "agent/inference/batches.h"
#include "agent/inference/inference_mode.h"
#include "agent/sensing/station.h"
#include "common/base/mutex.h"

namespace sepset {

class Interpreter : public InferenceMode {
 public:
  Interpreter(std::shared_ptr<Field> field, const InferenceInputs& inputs);

  // An explanation is of this agent's variables, with the other agents' summed out.
  absl::Status Query(const CallContext& context, const v1::QueryRequest& request,
                     v1::QueryResponse* response) override;
  absl::Status TakeAnswers(const CallContext& context, const v1::TakeAnswersRequest& request,
                           v1::TakeAnswersResponse* response) override;
  absl::Status Communicate(const CallContext& context, const v1::CommunicateRequest& request,
                           v1::CommunicateResponse* response) override;
  absl::Status ComparePriors(const CallContext& context, const v1::ComparePriorsRequest& request,
                             v1::ComparePriorsResponse* response) override;
  absl::Status ShareVectors(const CallContext& context, const v1::ShareVectorsRequest& request,
                            v1::ShareVectorsResponse* response) override;
  absl::Status LoadCases(const CallContext& context, const v1::LoadCasesRequest& request) override;
  void Describe(const v1::DescribeRequest& request, v1::DescribeResponse* response) const override;
  void AddStatus(v1::GetStatusResponse* status) const override;
  absl::Status Maintain(absl::Time deadline) override;
  absl::Time Send(std::string_view neighbour, absl::Time deadline) override;

 private:
  struct Batch {
    std::shared_ptr<Station> station;
    std::vector<VariableId> queried;
    bool explain = false;
  };

  // The live station for 0. The error is fit for a neighbour or the coordinator.
  absl::StatusOr<std::shared_ptr<Station>> Find(uint64_t batch) const;
  // A neighbour on an older compilation has missed the commit. Calling it back makes it follow.
  void RetryIfBehind(const Caller& caller, uint64_t field, uint64_t compilation);
  bool IsImpossible() const;

  const std::shared_ptr<Field> field_;
  const Vocabulary& vocabulary_;
  const std::shared_ptr<Station> live_;
  Batches<Batch> batches_;

  // IsImpossible keeps its last result, with the version of each agent's data that it was for. The
  // status is asked for every second, and mostly nothing has changed.
  mutable Mutex tested_mutex_;
  mutable std::vector<DataVersion> tested_versions_ ABSL_GUARDED_BY(tested_mutex_);
  mutable bool tested_impossible_ ABSL_GUARDED_BY(tested_mutex_) = false;
};

}  // namespace sepset
