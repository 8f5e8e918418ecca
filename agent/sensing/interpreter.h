// Sensor interpretation under one compilation: the live station, the batches under way, and the
// answers that the owner gets from them.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "agent/inference/batches.h"
#include "agent/sensing/station.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// Thread-safe.
class Interpreter {
 public:
  Interpreter(std::shared_ptr<Field> field, EvidenceSource evidence);

  Field& field() const { return *field_; }
  const std::shared_ptr<Field>& shared_field() const { return field_; }
  Station& live() const { return *live_; }
  // The live station for 0. The error is fit for a neighbour or the coordinator.
  absl::StatusOr<std::shared_ptr<Station>> Find(uint64_t batch) const;

  // An explanation is of this agent's variables, with the other agents' summed out.
  absl::Status Query(const std::vector<VariableId>& variables, bool explain,
                     v1::QueryResponse* response) const;
  absl::Status LoadCases(const v1::LoadCasesRequest& request);
  absl::Status TakeAnswers(uint64_t batch, v1::TakeAnswersResponse* response);

  // Adds the phase, what is stale, and whether the readings are impossible.
  void Report(v1::GetStatusResponse* status) const;

 private:
  struct Batch {
    std::shared_ptr<Station> station;
    std::vector<VariableId> queried;
    bool explain = false;
  };

  bool Impossible() const;

  const std::shared_ptr<Field> field_;
  const std::shared_ptr<Station> live_;
  Batches<Batch> batches_;

  // The status is asked for every second, and mostly the vectors are the same.
  mutable std::mutex tested_mutex_;
  mutable std::vector<DataVersion> tested_versions_;  // By agent.
  mutable bool tested_impossible_ = false;
};

}  // namespace sepset
