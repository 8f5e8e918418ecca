// The owner's live evidence. It is kept by name, so it outlasts compilations.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "common/base/mutex.h"
#include "common/base/status.h"
#include "common/model/evidence.h"
#include "common/model/vocabulary.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

class Store;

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

  // `model` and `store`, which may be null, must outlive this. Those of `stored` that do not
  // fit the model are kept until they are retracted, but take no part in inference.
  EvidenceStore(const Model& model, Vocabulary vocabulary, Store* store,
                const std::vector<v1::Observation>& stored);

  // Each changes nothing unless all of it is valid and has been stored.
  absl::Status Observe(const v1::ObserveRequest& request);
  absl::Status Retract(const v1::RetractRequest& request);

  // The two halves of Observe, for a stream. With `gaps_retract`, a reading without a value, or
  // with a mark such as "NA", gives an entry that retracts. Of several entries for one variable,
  // the last is stored.
  absl::StatusOr<Entry> Resolve(const v1::Observation& observation, bool gaps_retract) const;
  absl::Status Enter(std::vector<Entry> readings);

  // One case. The same pointer for as long as nothing changes.
  std::shared_ptr<const OwnEvidence> Snapshot() const;
  std::vector<v1::Observation> Observations() const;
  // The variables whose evidence does not fit the model.
  std::vector<std::string> Ignored() const;

 private:
  void AddOldSpellings(const std::string& name, std::vector<std::string>& names) const;

  const Model& model_;
  const Vocabulary vocabulary_;
  Store* const store_;
  // For a variable, the names that an earlier model gave it in the store, such as in capitals.
  std::multimap<std::string, std::string> old_spellings_;

  // Held while the disk is written, so that the store and the entries change in the same order.
  Mutex write_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  mutable std::shared_ptr<const OwnEvidence> snapshot_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sepset
