// Beliefs, answers and times, to and from their messages.
#pragma once

#include <absl/time/time.h>
#include <google/protobuf/timestamp.pb.h>

#include <memory>

#include "agent/inference/subnet.h"
#include "common/engine/belief.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

void WriteBelief(const Belief& belief, v1::Belief* message);

// Refuses a belief of the wrong shape or with a bad number, in words that hold no size.
absl::StatusOr<std::shared_ptr<const Belief>> ReadBelief(const Subnet& subnet, int link, int cases,
                                                         const v1::Belief& message);

// `marginals` go by variable, then by state; `states` by variable.
void WriteMarginals(const Model& model, std::span<const VariableId> variables,
                    std::span<const double> marginals, v1::QueryResponse* response);
void WriteAssignments(const Model& model, std::span<const VariableId> variables,
                      std::span<const int> states,
                      google::protobuf::RepeatedPtrField<v1::Assignment>* assignments);
// What a query fails with. An agent is `alone` if no other's evidence could be the cause.
absl::Status ImpossibleEvidence(bool alone);

google::protobuf::Timestamp ToTimestamp(absl::Time time);
absl::Time FromTimestamp(const google::protobuf::Timestamp& timestamp);

}  // namespace sepset
