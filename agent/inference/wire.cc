#include "agent/inference/wire.h"

namespace sepset {

void WriteBelief(const Belief& belief, v1::Belief* message) {
  message->set_cases(belief.cases);
  message->set_support(belief.support.data(), belief.support.size());
  message->mutable_values()->Assign(belief.values.begin(), belief.values.end());
  message->mutable_scales()->Assign(belief.scales.begin(), belief.scales.end());
  message->mutable_exponents()->Assign(belief.exponents.begin(), belief.exponents.end());
}

absl::StatusOr<std::shared_ptr<const Belief>> ReadBelief(const Subnet& subnet, int link, int cases,
                                                         const v1::Belief& message) {
  auto belief = std::make_shared<Belief>();
  belief->cases = message.cases();
  belief->support.assign(message.support().begin(), message.support().end());
  belief->values.assign(message.values().data(), message.values().data() + message.values_size());
  belief->scales.assign(message.scales().begin(), message.scales().end());
  belief->exponents.assign(message.exponents().begin(), message.exponents().end());
  if (!subnet.engine()->Validate(link, cases, *belief).ok()) {
    return InvalidArgument("{} refuses the belief from {}: a wrong size, or a number out of range",
                           subnet.neighbourhood().name(),
                           subnet.neighbourhood().link(link).neighbour());
  }
  return belief;
}

void WriteMarginals(const Model& model, std::span<const VariableId> variables,
                    std::span<const double> marginals, v1::QueryResponse* response) {
  const double* probabilities = marginals.data();
  for (const VariableId id : variables) {
    const Variable& variable = model.variables[id];
    v1::Marginal& marginal = *response->add_marginals();
    marginal.set_variable(variable.name);
    marginal.mutable_states()->Assign(variable.states.begin(), variable.states.end());
    marginal.mutable_probabilities()->Assign(probabilities, probabilities + variable.states.size());
    probabilities += variable.states.size();
  }
}

void WriteAssignments(const Model& model, std::span<const VariableId> variables,
                      std::span<const int> states,
                      google::protobuf::RepeatedPtrField<v1::Assignment>* assignments) {
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = model.variables[variables[i]];
    v1::Assignment& assignment = *assignments->Add();
    assignment.set_variable(variable.name);
    assignment.set_state(variable.states[states[i]]);
  }
}

absl::Status ImpossibleEvidence(bool alone) {
  return FailedPrecondition(
      "the evidence is impossible: it has probability zero; retract some of it{}",
      alone ? "" : ", here or at another agent");
}

google::protobuf::Timestamp ToTimestamp(absl::Time time) {
  const timespec spec = absl::ToTimespec(time);
  google::protobuf::Timestamp timestamp;
  timestamp.set_seconds(spec.tv_sec);
  timestamp.set_nanos(static_cast<int32_t>(spec.tv_nsec));
  return timestamp;
}

absl::Time FromTimestamp(const google::protobuf::Timestamp& timestamp) {
  return absl::FromUnixSeconds(timestamp.seconds()) + absl::Nanoseconds(timestamp.nanos());
}

}  // namespace sepset
