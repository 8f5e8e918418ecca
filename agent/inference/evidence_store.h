// The owner's live evidence. It is kept by name, so it outlasts compilations.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "common/base/status.h"
#include "common/model/evidence.h"
#include "common/model/vocabulary.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

class Store;

// Fails unless there is a finite weight for each state, none is negative, and one is positive.
absl::Status CheckWeights(const Variable& variable, const std::vector<double>& weights);

// An agent's own evidence at one moment.
struct OwnEvidence : Cases {
  bool some_ignored = false;  // It has more, which does not fit the model.

  bool none() const { return findings.empty() && likelihoods.empty(); }
};
// Gives the same pointer for as long as nothing changes.
using EvidenceSource = std::function<std::shared_ptr<const OwnEvidence>()>;
// For a batch, whose cases never do.
EvidenceSource FixedEvidence(Cases cases);

// Thread-safe. Readers never wait for the disk.
class EvidenceStore {
 public:
  struct Entry {
    v1::Observation observation;  // With the model's own spelling, and every state named.
    std::variant<std::monostate, Finding, Likelihood> evidence;
  };

  // `model` and `store`, which may be null, must outlive the book. Those of `stored` that do not
  // fit the model are kept until they are retracted, but take no part in inference.
  EvidenceStore(const Model& model, Vocabulary vocabulary, Store* store,
                const std::vector<v1::Observation>& stored);

  // Each changes nothing unless all of it is valid and has been stored.
  absl::Status Observe(const v1::ObserveRequest& request);
  absl::Status Retract(const v1::RetractRequest& request);
  // A stream's readings, of which one without a value retracts. Of those on one variable, the last
  // is stored.
  absl::StatusOr<Entry> ResolveReading(const v1::Observation& observation) const;
  absl::Status Enter(std::vector<Entry> readings);

  // One case. The same pointer for as long as nothing changes.
  std::shared_ptr<const OwnEvidence> Snapshot() const;
  std::vector<v1::Observation> Observations() const;
  // The variables whose evidence does not fit the model.
  std::vector<std::string> Ignored() const;

 private:
  absl::StatusOr<Entry> Resolve(const v1::Observation& observation) const;
  absl::StatusOr<Likelihood> Resolve(VariableId id, const v1::Observation::Weights& given) const;
  void AddOldSpellings(const std::string& name, std::vector<std::string>& names) const;

  const Model& model_;
  const Vocabulary vocabulary_;
  Store* const store_;
  // For a variable, the names that an earlier model gave it in the store, such as in capitals.
  std::multimap<std::string, std::string> old_spellings_;

  std::mutex write_mutex_;  // Keeps the store and the entries changing in the same order.
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;  // Written under both mutexes; read under either.
  mutable std::shared_ptr<const OwnEvidence> snapshot_;
};

}  // namespace sepset
