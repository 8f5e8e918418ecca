// Answers, as the owner gets them.
#pragma once

#include <span>

#include "common/base/status.h"
#include "common/model/model.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// `marginals` go by variable, then by state; `states` by variable.
void WriteMarginals(const Model& model, std::span<const VariableId> variables,
                    std::span<const double> marginals, v1::QueryResponse* response);
void WriteAssignments(const Model& model, std::span<const VariableId> variables,
                      std::span<const int> states,
                      google::protobuf::RepeatedPtrField<v1::Assignment>* assignments);
// What a query fails with. An agent is `alone` if no other's evidence could be the cause.
absl::Status ImpossibleEvidence(bool alone);

}  // namespace sepset
