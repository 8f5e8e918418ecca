#include "agent/inference/evidence_store.h"

#include <absl/algorithm/container.h>

#include <cmath>
#include <utility>

#include "agent/base/store.h"

namespace sepset {

absl::Status CheckWeights(const Variable& variable, const std::vector<double>& weights) {
  if (weights.size() != variable.states.size()) {
    return InvalidArgument("{} has {} states, but its likelihood has {} weights", variable.name,
                           variable.states.size(), weights.size());
  }
  if (!absl::c_all_of(weights, [](double w) { return std::isfinite(w) && w >= 0; })) {
    return InvalidArgument("the likelihood of {} has a weight that is negative or not a number",
                           variable.name);
  }
  if (absl::c_all_of(weights, [](double w) { return w == 0; })) {
    return InvalidArgument("the evidence is impossible: every weight for {} is zero",
                           variable.name);
  }
  return absl::OkStatus();
}

EvidenceSource FixedEvidence(Cases cases) {
  return [fixed = std::make_shared<const OwnEvidence>(OwnEvidence{std::move(cases)})] {
    return fixed;
  };
}

EvidenceStore::EvidenceStore(const Model& model, Vocabulary vocabulary, Store* store,
                             const std::vector<v1::Observation>& stored)
    : model_(model), vocabulary_(std::move(vocabulary)), store_(store) {
  for (const v1::Observation& observation : stored) {
    absl::StatusOr<Entry> entry = Resolve(observation);
    const bool fits = entry.ok() && entry->observation.variable() == observation.variable();
    if (const auto ids = vocabulary_.Matches(observation.variable()); ids.size() == 1) {
      const std::string& name = model_.variables[ids[0]].name;
      if (name != observation.variable()) old_spellings_.emplace(name, observation.variable());
    }
    entries_[observation.variable()] = fits ? *std::move(entry) : Entry{observation};
  }
}

absl::StatusOr<Likelihood> EvidenceStore::Resolve(VariableId id,
                                                  const v1::Observation::Weights& given) const {
  const Variable& variable = model_.variables[id];
  Likelihood likelihood{id, {given.weights().begin(), given.weights().end()}};
  SEPSET_RETURN_IF_ERROR(CheckWeights(variable, likelihood.weights));
  if (given.states().empty()) return likelihood;

  std::vector<bool> named(variable.states.size());
  for (int i = 0; i < given.states_size() && i < given.weights_size(); ++i) {
    SEPSET_ASSIGN_OR_RETURN(const int state, vocabulary_.FindState(id, given.states(i)));
    likelihood.weights[state] = given.weights(i);
    named[state] = true;
  }
  if (given.states_size() != named.size() || absl::c_linear_search(named, false)) {
    return InvalidArgument("the likelihood of {} must name each state once", variable.name);
  }
  return likelihood;
}

absl::StatusOr<EvidenceStore::Entry> EvidenceStore::Resolve(
    const v1::Observation& observation) const {
  if (model_.kind == Model::Kind::kBareGraph) {
    return FailedPrecondition("a bare graph has no states to observe");
  }
  SEPSET_ASSIGN_OR_RETURN(const VariableId id, vocabulary_.Find(observation.variable()));
  const Variable& variable = model_.variables[id];
  Entry entry;
  entry.observation.set_variable(variable.name);
  if (observation.has_likelihood()) {
    SEPSET_ASSIGN_OR_RETURN(Likelihood likelihood, Resolve(id, observation.likelihood()));
    v1::Observation::Weights& kept = *entry.observation.mutable_likelihood();
    kept.mutable_states()->Assign(variable.states.begin(), variable.states.end());
    kept.mutable_weights()->Assign(likelihood.weights.begin(), likelihood.weights.end());
    entry.evidence = std::move(likelihood);
  } else {
    SEPSET_ASSIGN_OR_RETURN(const int state, vocabulary_.FindState(id, observation.state()));
    entry.observation.set_state(variable.states[state]);
    entry.evidence = Finding{id, state};
  }
  return entry;
}

absl::StatusOr<EvidenceStore::Entry> EvidenceStore::ResolveReading(
    const v1::Observation& observation) const {
  if (observation.value_case() != v1::Observation::VALUE_NOT_SET) return Resolve(observation);
  SEPSET_ASSIGN_OR_RETURN(const VariableId id, vocabulary_.Find(observation.variable()));
  Entry retraction;
  retraction.observation.set_variable(model_.variables[id].name);
  return retraction;
}

absl::Status EvidenceStore::Observe(const v1::ObserveRequest& request) {
  std::vector<Entry> entries;
  std::map<std::string, size_t> first;
  for (const v1::Observation& observation : request.observations()) {
    SEPSET_ASSIGN_OR_RETURN(entries.emplace_back(), Resolve(observation));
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

  const std::lock_guard write_lock(write_mutex_);
  if (store_ != nullptr) SEPSET_RETURN_IF_ERROR(store_->SaveEvidence(observed, retracted));
  const std::lock_guard lock(mutex_);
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
  const std::lock_guard write_lock(write_mutex_);
  std::vector<std::string> names;
  for (const std::string& name : request.variables()) {
    if (entries_.contains(name)) {
      names.push_back(name);
      continue;
    }
    SEPSET_ASSIGN_OR_RETURN(const VariableId id, vocabulary_.Find(name));
    names.push_back(model_.variables[id].name);
    AddOldSpellings(model_.variables[id].name, names);
  }
  if (request.all()) {
    for (const auto& [name, entry] : entries_) names.push_back(name);
  }

  if (store_ != nullptr) SEPSET_RETURN_IF_ERROR(store_->SaveEvidence({}, names));
  const std::lock_guard lock(mutex_);
  for (const std::string& name : names) {
    if (entries_.erase(name) > 0) snapshot_ = nullptr;
  }
  return absl::OkStatus();
}

std::shared_ptr<const OwnEvidence> EvidenceStore::Snapshot() const {
  const std::lock_guard lock(mutex_);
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
  const std::lock_guard lock(mutex_);
  std::vector<v1::Observation> observations;
  observations.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) observations.push_back(entry.observation);
  return observations;
}

std::vector<std::string> EvidenceStore::Ignored() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, entry] : entries_) {
    if (std::holds_alternative<std::monostate>(entry.evidence)) names.push_back(name);
  }
  return names;
}

}  // namespace sepset
