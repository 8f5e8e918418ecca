// What the three services share: the model, the evidence, and the compilations.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "agent/base/options.h"
#include "agent/base/store.h"
#include "agent/compile/compilation.h"
#include "agent/inference/evidence_store.h"
#include "agent/inference/exact_inference.h"
#include "agent/sensing/interpreter.h"

namespace sepset {

// A new compilation is built and stored beside the one in use, which goes on answering until every
// agent has got that far and the new one is committed. Thread-safe; calls under way keep what they
// started with.
class AgentState {
 public:
  AgentState(Model model, AgentOptions options, const StoredState& stored);

  const Model& model() const { return model_; }
  const AgentOptions& options() const { return options_; }
  const Vocabulary& vocabulary() const { return vocabulary_; }
  EvidenceStore& evidence() { return evidence_; }
  void NotifyChange() const;

  // The errors of these five are fit for anyone's eyes.
  absl::Status Configure(const v1::ConfigureRequest& request, v1::ConfigureResponse* response);
  absl::Status Build(const v1::BuildRequest& request);
  // It is `decided` if another agent has it in use. Otherwise it must be the latest configured.
  absl::Status Commit(uint64_t id, bool decided, bool temporary = false);
  absl::StatusOr<std::shared_ptr<Compilation>> compilation(uint64_t id) const;
  absl::StatusOr<std::shared_ptr<ExactInference>> reasoner() const;

  // Follows a neighbour that has this compilation in use, if it is the one prepared here. That
  // finishes the work of a coordinator that failed half-way.
  void FollowNeighbour(uint64_t id);
  // Stores a commit that the disk refused at the time.
  absl::Status SaveCommit();

  // Sensor interpretation: the last field prepared, that of a compilation, and what is in use. Each
  // may be null.
  std::shared_ptr<Field> latest_field() const;
  std::shared_ptr<Field> field(uint64_t id) const;
  std::shared_ptr<Interpreter> interpreter() const;

  // The last subnet built, in use or not. May be null.
  std::shared_ptr<const Subnet> latest_subnet() const;
  std::string private_failure() const;
  v1::GetStatusResponse Status() const;
  void AddSelfIfIgnoringEvidence(google::protobuf::RepeatedPtrField<v1::Stale>* stale) const;

 private:
  // A compilation that is ready for use. It has a subnet or a field, unless it is only stored.
  struct Built {
    uint64_t id = 0;
    v1::StoredCompilation stored;  // Empty for an agent that stores nothing.
    std::shared_ptr<const Subnet> subnet;
    std::shared_ptr<Field> field;
    bool for_batches = false;  // It may never have a use for live messages.
  };

  // Keeps the cause of a failure for the owner, and returns what anyone may be told.
  absl::Status Conceal(const absl::Status& status);

  // These need `build_mutex_` to be held.
  absl::Status Restore(const StoredState& stored);
  absl::StatusOr<Built> Rebuild(const v1::StoredCompilation& stored) const;
  // The memory limit has room for one engine beside the one in use.
  void DropUnusedEngines();
  absl::Status Prepare(const Structure& structure, Built built);
  // `beliefs` are those of a compilation that was in use before a restart, and otherwise null.
  void PutToUse(const Built& built, const std::vector<v1::StoredBelief>* beliefs);
  absl::Status SaveCommitLocked();

  const Model model_;
  const AgentOptions options_;
  const Vocabulary vocabulary_;
  const absl::Time started_at_;
  EvidenceStore evidence_;

  std::mutex build_mutex_;  // Keeps the store and the compilations changing together.
  Built prepared_;          // Guarded by `build_mutex_`, as is the next.
  std::optional<v1::StoredCompilation> unsaved_commit_;
  // Copies of what those two say, so that the usual call need not wait for a build.
  std::atomic<uint64_t> prepared_id_ = 0;
  std::atomic<bool> commit_unsaved_ = false;

  mutable std::mutex mutex_;  // Guards all below.
  uint64_t latest_id_ =
      0;  // This and the next are written under both mutexes, and read under either.
  uint64_t id_in_use_ = 0;
  std::shared_ptr<Compilation> compilation_;
  std::shared_ptr<const Subnet> latest_subnet_;
  std::shared_ptr<ExactInference> reasoner_;
  std::shared_ptr<Field> field_;
  std::shared_ptr<Interpreter> interpreter_;
  std::string private_failure_;
};

}  // namespace sepset
