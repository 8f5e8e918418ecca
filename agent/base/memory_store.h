// A store that lasts as long as the process, and so outlives the agents that are started on it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/base/store.h"
#include "common/base/mutex.h"

namespace sepset {

class MemoryStore : public Store {
 public:
  absl::StatusOr<StoredState> Load() override {
    const MutexLock lock(mutex_);
    StoredState state{.compilation = compilation_, .prepared = prepared_};
    for (const auto& [name, observation] : evidence_) state.evidence.push_back(observation);
    for (const auto& [name, belief] : beliefs_) state.beliefs.push_back(belief);
    return state;
  }
  absl::Status SaveEvidence(std::span<const v1::Observation> observed,
                            std::span<const std::string> retracted) override {
    const MutexLock lock(mutex_);
    for (const std::string& name : retracted) evidence_.erase(name);
    for (const v1::Observation& one : observed) evidence_[one.variable()] = one;
    return absl::OkStatus();
  }
  absl::Status SavePrepared(const v1::StoredCompilation& compilation) override {
    const MutexLock lock(mutex_);
    prepared_ = compilation;
    return absl::OkStatus();
  }
  absl::Status SaveCompilation(const v1::StoredCompilation& compilation) override {
    const MutexLock lock(mutex_);
    compilation_ = compilation;
    prepared_.reset();
    std::erase_if(beliefs_, [&](const auto& entry) {
      return entry.second.compilation() != compilation.configuration().compilation();
    });
    return absl::OkStatus();
  }
  absl::Status SaveBelief(const v1::StoredBelief& belief) override {
    const MutexLock lock(mutex_);
    beliefs_[belief.neighbour()] = belief;
    return absl::OkStatus();
  }

 private:
  Mutex mutex_;
  std::map<std::string, v1::Observation> evidence_ ABSL_GUARDED_BY(mutex_);
  std::optional<v1::StoredCompilation> compilation_ ABSL_GUARDED_BY(mutex_);
  std::optional<v1::StoredCompilation> prepared_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, v1::StoredBelief> beliefs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sepset
