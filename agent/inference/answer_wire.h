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
// Without `has_scale`, only that a case is impossible is known, and the others get NaN.
void WriteLogProbabilities(std::span<const double> logs, bool has_scale,
                           google::protobuf::RepeatedField<double>* written);

}  // namespace sepset
