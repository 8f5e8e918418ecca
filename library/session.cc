#include "sepset/session.h"

#include <map>
#include <utility>

#include "common/base/mutex.h"
#include "library/evidence.h"
#include "library/system_impl.h"

namespace sepset {

struct Session::State {
  explicit State(System system) : system(std::move(system)) {}

  const System system;
  Mutex mutex;
  // By the copy that the name stands for, however it was spelt.
  std::map<const Catalogue::Copy*, Observation> kept ABSL_GUARDED_BY(mutex);
};

Session::Session(System system) : state_(std::make_unique<State>(std::move(system))) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

absl::Status Session::Observe(const Evidence& evidence) {
  const Catalogue& catalogue = state_->system.impl().catalogue();
  // Null where the observation is "not observed".
  std::vector<std::pair<const Catalogue::Copy*, const Observation*>> changes;
  for (const Observation& observation : evidence) {
    SEPSET_ASSIGN_OR_RETURN(const auto resolved, ResolveEvidence(catalogue, {observation}));
    SEPSET_ASSIGN_OR_RETURN(const Catalogue::Copy* const copy,
                            catalogue.Find(observation.variable));
    const bool seen = !resolved.findings.empty() || !resolved.likelihoods.empty();
    changes.emplace_back(copy, seen ? &observation : nullptr);
  }
  const MutexLock lock(state_->mutex);
  for (const auto& [copy, observation] : changes) {
    // Each agent may have a likelihood of its own on an event. Anything else is the system's.
    const bool own = observation != nullptr && !observation->likelihood.empty();
    for (const Catalogue::Copy* other : catalogue.copies(copy->id)) {
      const auto earlier = state_->kept.find(other);
      if (earlier == state_->kept.end()) continue;
      if (!own || earlier->second.likelihood.empty()) state_->kept.erase(earlier);
    }
    if (observation != nullptr) state_->kept[copy] = *observation;
  }
  return absl::OkStatus();
}

absl::Status Session::Retract(std::string_view variable) {
  return Observe({{.variable = std::string(variable)}});
}

void Session::RetractAll() {
  const MutexLock lock(state_->mutex);
  state_->kept.clear();
}

Evidence Session::evidence() const {
  const MutexLock lock(state_->mutex);
  Evidence evidence;
  evidence.reserve(state_->kept.size());
  for (const auto& [copy, observation] : state_->kept) evidence.push_back(observation);
  return evidence;
}

absl::StatusOr<Results> Session::Ask(Query query) const {
  for (Observation& kept : evidence()) query.evidence.push_back(std::move(kept));
  return state_->system.Ask(query);
}

}  // namespace sepset
