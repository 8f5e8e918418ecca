#include "agent/inference/evidence_store.h"

#include <utility>

#include "agent/base/store.h"

namespace sepset {

EvidenceSource FixedEvidence(Cases cases) {
  return [fixed = std::make_shared<const OwnEvidence>(OwnEvidence{std::move(cases)})] {
    return fixed;
  };
}

EvidenceStore::EvidenceStore(const Model& model, Vocabulary vocabulary, Store* store,
                             const std::vector<v1::Observation>& stored)
    : model_(model), vocabulary_(std::move(vocabulary)), store_(store) {
  for (const v1::Observation& observation : stored) {
    absl::StatusOr<Entry> entry = Resolve(observation, /*gaps_retract=*/false);
    const bool fits = entry.ok() && entry->observation.variable() == observation.variable();
    if (const auto ids = vocabulary_.Matches(observation.variable()); ids.size() == 1) {
      const std::string& name = model_.variables[ids[0]].name;
      if (name != observation.variable()) old_spellings_.emplace(name, observation.variable());
    }
    entries_[observation.variable()] = fits ? *std::move(entry) : Entry{observation};
  }
}

absl::StatusOr<EvidenceStore::Entry> EvidenceStore::Resolve(const v1::Observation& observation,
                                                            bool gaps_retract) const {
  if (model_.kind == Model::Kind::kBareGraph) {
    return FailedPrecondition("a bare graph has no states to observe");
  }
  SEPSET_ASSIGN_OR_RETURN(const VariableId id, vocabulary_.Find(observation.variable()));
  const Variable& variable = model_.variables[id];
  Entry entry;
  entry.observation.set_variable(variable.name);
  if (observation.has_likelihood()) {
    const v1::Observation::Weights& given = observation.likelihood();
    const std::vector<double> weights(given.weights().begin(), given.weights().end());
    const std::vector<std::string> states(given.states().begin(), given.states().end());
    SEPSET_ASSIGN_OR_RETURN(Likelihood likelihood, vocabulary_.MakeLikelihood(id, weights, states));
    v1::Observation::Weights& kept = *entry.observation.mutable_likelihood();
    kept.mutable_states()->Assign(variable.states.begin(), variable.states.end());
    kept.mutable_weights()->Assign(likelihood.weights.begin(), likelihood.weights.end());
    entry.evidence = std::move(likelihood);
  } else if (!gaps_retract || vocabulary_.FindStateOrGap(id, observation.state()).value_or(0)) {
    SEPSET_ASSIGN_OR_RETURN(const int state, vocabulary_.FindState(id, observation.state()));
    entry.observation.set_state(variable.states[state]);
    entry.evidence = Finding{id, state};
  }
  return entry;
}

absl::Status EvidenceStore::Observe(const v1::ObserveRequest& request) {
  std::vector<Entry> entries;
  std::map<std::string, size_t> first;
  for (const v1::Observation& observation : request.observations()) {
    SEPSET_ASSIGN_OR_RETURN(entries.emplace_back(), Resolve(observation, request.gaps_retract()));
    const std::string& name = entries.back().observation.variable();
    const size_t earlier = first.try_emplace(name, entries.size() - 1).first->second;
    if (entries[earlier].evidence != entries.back().evidence) {
      return InvalidArgument("{} is given two different observations at once", name);
    }
  }
  return Enter(std::move(entries));
}

void EvidenceStore::AddOldSpellings(const std::string& name,
                                    std::vector<std::string>& names) const {
  const auto [first, last] = old_spellings_.equal_range(name);
  for (auto old = first; old != last; ++old) names.push_back(old->second);
}

absl::Status EvidenceStore::Enter(std::vector<Entry> readings) {
  std::map<std::string, Entry*> latest;
  for (Entry& reading : readings) latest[reading.observation.variable()] = &reading;
  std::vector<v1::Observation> observed;
  std::vector<std::string> retracted;
  for (const auto& [name, entry] : latest) {
    if (std::holds_alternative<std::monostate>(entry->evidence)) {
      retracted.push_back(name);
    } else {
      observed.push_back(entry->observation);
    }
    AddOldSpellings(name, retracted);
  }

  const MutexLock write_lock(write_mutex_);
  if (store_ != nullptr) SEPSET_RETURN_IF_ERROR(store_->SaveEvidence(observed, retracted));
  const MutexLock lock(mutex_);
  for (const auto& [name, entry] : latest) {
    if (std::holds_alternative<std::monostate>(entry->evidence)) continue;
    Entry& kept = entries_[name];
    if (kept.evidence != entry->evidence) snapshot_ = nullptr;
    kept = std::move(*entry);
  }
  for (const std::string& name : retracted) {
    if (entries_.erase(name) > 0) snapshot_ = nullptr;
  }
  return absl::OkStatus();
}

absl::Status EvidenceStore::Retract(const v1::RetractRequest& request) {
  const MutexLock write_lock(write_mutex_);
  std::vector<std::string> names;
  for (const std::string& name : request.variables()) {
    if (const MutexLock lock(mutex_); entries_.contains(name)) {
      names.push_back(name);
      continue;
    }
    SEPSET_ASSIGN_OR_RETURN(const VariableId id, vocabulary_.Find(name));
    names.push_back(model_.variables[id].name);
    AddOldSpellings(model_.variables[id].name, names);
  }
  if (request.all()) {
    const MutexLock lock(mutex_);
    for (const auto& [name, entry] : entries_) names.push_back(name);
  }

  if (store_ != nullptr) SEPSET_RETURN_IF_ERROR(store_->SaveEvidence({}, names));
  const MutexLock lock(mutex_);
  for (const std::string& name : names) {
    if (entries_.erase(name) > 0) snapshot_ = nullptr;
  }
  return absl::OkStatus();
}

std::shared_ptr<const OwnEvidence> EvidenceStore::Snapshot() const {
  const MutexLock lock(mutex_);
  if (snapshot_ != nullptr) return snapshot_;
  OwnEvidence cases;
  for (const auto& [name, entry] : entries_) {
    cases.some_ignored |= std::holds_alternative<std::monostate>(entry.evidence);
    if (const auto* hard = std::get_if<Finding>(&entry.evidence)) cases.findings.push_back(*hard);
    if (const auto* soft = std::get_if<Likelihood>(&entry.evidence)) {
      cases.likelihoods.push_back(*soft);
    }
  }
  cases.EndCase();
  snapshot_ = std::make_shared<const OwnEvidence>(std::move(cases));
  return snapshot_;
}

std::vector<v1::Observation> EvidenceStore::Observations() const {
  const MutexLock lock(mutex_);
  std::vector<v1::Observation> observations;
  observations.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) observations.push_back(entry.observation);
  return observations;
}

std::vector<std::string> EvidenceStore::Ignored() const {
  const MutexLock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, entry] : entries_) {
    if (std::holds_alternative<std::monostate>(entry.evidence)) names.push_back(name);
  }
  return names;
}

}  // namespace sepset
