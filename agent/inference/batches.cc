#include "agent/inference/batches.h"

#include <absl/algorithm/container.h>

#include <algorithm>
#include <cmath>

#include "agent/inference/evidence_store.h"

namespace sepset {
namespace {

// Of cases times (variables or their states, or the entries of a belief) in one batch.
constexpr double kMaxBatchEntries = 1 << 24;

absl::StatusOr<Cases> ReadCases(const Model& model, const v1::LoadCasesRequest& request) {
  absl::Status malformed =
      InvalidArgument("the cases name a variable, state or finding that does not exist");
  if (request.ends().empty() || !absl::c_is_sorted(request.ends()) ||
      *request.ends().rbegin() != request.variables_size() ||
      request.variables_size() != request.states_size()) {
    return malformed;
  }
  Cases cases{.ends = {request.ends().begin(), request.ends().end()}};
  cases.findings.reserve(request.variables_size());
  for (int i = 0; i < request.variables_size(); ++i) {
    const uint32_t variable = request.variables(i);
    const uint32_t state = request.states(i);
    if (variable >= model.variables.size() || state >= model.variables[variable].states.size()) {
      return malformed;
    }
    cases.findings.push_back({static_cast<VariableId>(variable), static_cast<int>(state)});
  }
  for (const v1::LoadCasesRequest::Likelihood& given : request.likelihoods()) {
    if (given.variable() >= model.variables.size()) return malformed;
    cases.likelihoods.push_back({static_cast<VariableId>(given.variable()),
                                 {given.weights().begin(), given.weights().end()}});
    const Variable& variable = model.variables[given.variable()];
    SEPSET_RETURN_IF_ERROR(
        CheckWeights(variable.name, variable.states.size(), cases.likelihoods.back().weights));
  }
  return cases;
}

}  // namespace

absl::StatusOr<Cases> ReadBatch(const Neighbourhood& neighbourhood,
                                const v1::LoadCasesRequest& request, double belief_entries) {
  const Model& model = neighbourhood.model();
  if (neighbourhood.size() > 0 && !neighbourhood.options().policy.consent.batches) {
    return PermissionDenied("hypothetical cases need the consent `batches` in {}'s config",
                            neighbourhood.name());
  }
  if (request.batch() == 0) return InvalidArgument("a batch's number must not be 0");
  SEPSET_ASSIGN_OR_RETURN(Cases cases, ReadCases(model, request));

  double states = 0;
  for (const uint32_t variable : request.queried()) {
    if (variable >= model.variables.size()) return InvalidArgument("no such variable to query");
    states += model.variables[variable].states.size();
  }
  const double entries =
      std::max({states, belief_entries, static_cast<double>(model.variables.size())});
  if (cases.size() > 1 && cases.size() * entries > kMaxBatchEntries) {
    return ResourceExhausted("a batch may have at most {:.0f} cases here",
                             std::max(1.0, std::floor(kMaxBatchEntries / entries)));
  }
  return cases;
}

}  // namespace sepset
