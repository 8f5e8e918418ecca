#include "agent/inference/answer_wire.h"

#include <cmath>
#include <limits>

namespace sepset {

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

void WriteLogProbabilities(std::span<const double> logs, bool has_scale,
                           google::protobuf::RepeatedField<double>* written) {
  written->Assign(logs.begin(), logs.end());
  if (has_scale) return;
  for (double& log : *written) {
    if (!std::isinf(log)) log = std::numeric_limits<double>::quiet_NaN();
  }
}

}  // namespace sepset
