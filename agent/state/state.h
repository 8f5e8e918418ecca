// What the three services share: the model, the evidence, and the compilations.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "agent/base/options.h"
#include "agent/base/store.h"
#include "agent/inference/evidence_store.h"
#include "agent/inference/inference_mode.h"
#include "agent/inference/pending_compilation.h"
#include "common/base/mutex.h"

namespace sepset {

// A new compilation is built and stored beside the one in use, which goes on answering until every
// agent has got that far and the new one is committed. Thread-safe; calls under way keep what they
// started with.
class AgentState {
 public:
  AgentState(Model model, AgentOptions options, const StoredState& stored);

  const Model& model() const { return model_; }
  const AgentOptions& options() const { return options_; }
  EvidenceStore& evidence() { return evidence_; }
  void NotifyChange() const;

  // Never null: without a compilation, it refuses every call.
  std::shared_ptr<InferenceMode> in_use() const;
  // Fails unless `id` is the compilation that was configured last.
  absl::StatusOr<std::shared_ptr<PendingCompilation>> pending(uint64_t id) const;

  // Changing the compilation (commit.cc). These errors are fit for anyone to see.
  absl::Status Configure(const CallContext& context, const v1::ConfigureRequest& request,
                         v1::ConfigureResponse* response);
  absl::Status Build(const CallContext& context, const v1::BuildRequest& request,
                     v1::BuildResponse* response);
  absl::Status Commit(const v1::CommitRequest& request);
  // A neighbour has this compilation in use. If it is the one prepared here, it is committed, which
  // finishes the work of a coordinator that failed half-way.
  void FollowNeighbour(uint64_t id);
  // Stores a commit that the disk refused at the time.
  absl::Status SaveCommit();

  // The calls that need more than the compilation in use (state.cc).
  v1::GetStatusResponse Status() const;
  void Describe(const v1::DescribeRequest& request, v1::DescribeResponse* response) const;
  absl::Status Query(const CallContext& context, const v1::QueryRequest& request,
                     v1::QueryResponse* response) const;
  absl::Status RankTests(const CallContext& context, const v1::RankTestsRequest& request,
                         v1::RankTestsResponse* response) const;
  absl::Status Communicate(const CallContext& context, const v1::CommunicateRequest& request,
                           v1::CommunicateResponse* response) const;
  absl::Status ComparePriors(const CallContext& context, const v1::ComparePriorsRequest& request,
                             v1::ComparePriorsResponse* response) const;

 private:
  // A compilation that has been built and not yet committed.
  struct Prepared {
    uint64_t id = 0;
    v1::StoredCompilation stored;             // Empty for an agent that stores nothing.
    std::shared_ptr<BuiltCompilation> built;  // Null if it must be rebuilt from `stored`.
    bool expects_few_cases = false;
  };

  // Keeps the cause of a failure for the owner, and returns what anyone may be told.
  absl::Status Conceal(const absl::Status& status);
  // If stored evidence does not fit the model, lists the agent itself as stale.
  void AddSelfIfIgnoringEvidence(google::protobuf::RepeatedPtrField<v1::Stale>* stale) const;
  template <typename Response>
  void AddIgnoredEvidence(Response* response) const;
  uint64_t id_in_use() const;

  absl::Status Restore(const StoredState& stored) ABSL_EXCLUSIVE_LOCKS_REQUIRED(build_mutex_);
  // With its engine.
  absl::StatusOr<std::shared_ptr<BuiltCompilation>> Rebuild(
      const v1::StoredCompilation& stored) const;
  // The memory limit has room for only one engine beside the one in use. These make room for it.
  void DropPreparedEngine() ABSL_EXCLUSIVE_LOCKS_REQUIRED(build_mutex_);
  void DropPendingEngine() ABSL_EXCLUSIVE_LOCKS_REQUIRED(build_mutex_);
  absl::Status Prepare(Prepared prepared) ABSL_EXCLUSIVE_LOCKS_REQUIRED(build_mutex_);
  absl::Status RebuildPrepared() ABSL_EXCLUSIVE_LOCKS_REQUIRED(build_mutex_);
  // Fills in the evidence and vocabulary of `inputs`.
  void PutToUse(const BuiltCompilation& built, InferenceInputs inputs)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(build_mutex_);
  absl::Status SaveCommitLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(build_mutex_);

  const Model model_;
  const AgentOptions options_;
  const Vocabulary vocabulary_;
  const absl::Time started_at_;
  EvidenceStore evidence_;

  // Held throughout every change of compilation, so that the store changes in the same order.
  Mutex build_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  Prepared prepared_ ABSL_GUARDED_BY(build_mutex_);
  std::optional<v1::StoredCompilation> unsaved_commit_ ABSL_GUARDED_BY(build_mutex_);
  // Copies of what those two say, so that the usual call need not wait for a build.
  std::atomic<uint64_t> prepared_id_ = 0;
  std::atomic<bool> commit_unsaved_ = false;

  mutable Mutex mutex_;
  uint64_t id_in_use_ ABSL_GUARDED_BY(mutex_) = 0;
  std::shared_ptr<InferenceMode> in_use_ ABSL_GUARDED_BY(mutex_);
  uint64_t latest_id_ ABSL_GUARDED_BY(mutex_) = 0;
  // That of `latest_id_`. Null after a restart, or if it has been dropped to free its memory.
  std::shared_ptr<PendingCompilation> pending_ ABSL_GUARDED_BY(mutex_);
  std::string private_failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sepset
