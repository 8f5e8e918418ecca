#include "library/evidence.h"

#include <algorithm>

namespace sepset {

int SameState(const Catalogue::Copy& copy, const Catalogue::Copy& other, int state) {
  if (state < copy.states.size() && copy.states[state] == other.states[state]) return state;
  const auto found = std::ranges::find(copy.states, other.states[state]);
  return found == copy.states.end() ? -1 : found - copy.states.begin();
}

absl::StatusOr<ResolvedEvidence> ResolveEvidence(const Catalogue& catalogue,
                                                 const Evidence& evidence) {
  const Vocabulary& vocabulary = catalogue.vocabulary();
  ResolvedEvidence resolved;
  resolved.findings.reserve(evidence.size());
  for (const Observation& observation : evidence) {
    SEPSET_ASSIGN_OR_RETURN(const Catalogue::Copy* const copy,
                            catalogue.Find(observation.variable));
    if (observation.likelihood.empty()) {
      SEPSET_ASSIGN_OR_RETURN(const std::optional<int> state,
                              vocabulary.FindStateOrGap(copy->id, observation.state));
      if (state) resolved.findings.push_back({copy->id, *state});
      continue;
    }
    if (!observation.state.empty()) {
      return InvalidArgument("the observation of {} has both a state and a likelihood",
                             copy->label);
    }
    // The vocabulary has the home's order of states, which another agent's copy need not.
    const Vocabulary own(std::vector<Vocabulary::Entry>{{copy->name, copy->states}});
    SEPSET_ASSIGN_OR_RETURN(
        Likelihood likelihood,
        own.MakeLikelihood(0, observation.likelihood, observation.likelihood_states));
    resolved.likelihoods.emplace_back(copy, std::move(likelihood.weights));
  }
  return resolved;
}

}  // namespace sepset
