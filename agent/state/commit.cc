// The part of AgentState that changes the compilation in use, in two phases. Build does all that
// can fail, and stores the result. The coordinator commits only once every agent has built, so an
// agent that sees the compilation in use at a neighbour knows that it must commit too.
//
// This is also the only place that chooses between the two modes: in Configure and in Rebuild.
#include <algorithm>
#include <utility>

#include "agent/compile/compilation.h"
#include "agent/compile/placeholders.h"
#include "agent/inference/exact_compilation.h"
#include "agent/sensing/field.h"
#include "agent/sensing/sensing_compilation.h"
#include "agent/state/state.h"

namespace sepset {
namespace {

uint64_t IdOf(const v1::StoredCompilation& stored) { return stored.configuration().compilation(); }

}  // namespace

absl::Status AgentState::Restore(const StoredState& stored) {
  if (stored.prepared) prepared_ = {.id = IdOf(*stored.prepared), .stored = *stored.prepared};
  prepared_id_ = prepared_.id;
  {
    const MutexLock lock(mutex_);
    latest_id_ = std::max(prepared_.id, stored.compilation ? IdOf(*stored.compilation) : 0);
  }
  if (!stored.compilation) return absl::OkStatus();
  SEPSET_ASSIGN_OR_RETURN(const auto built, Rebuild(*stored.compilation));
  PutToUse(*built, {.stored_beliefs = &stored.beliefs});

  // A record of release 0.1 gains a digest of the structure, so that the model's numbers may change
  // from now on. If the disk is full, the old record still works.
  if (stored.compilation->structure_digest().empty() && !stored.prepared) {
    v1::StoredCompilation upgraded = ToStored(built->structure());
    upgraded.set_model_digest(stored.compilation->model_digest());
    options_.store->SaveCompilation(upgraded).IgnoreError();
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<BuiltCompilation>> AgentState::Rebuild(
    const v1::StoredCompilation& stored) const {
  SEPSET_ASSIGN_OR_RETURN(Structure structure, FromStored(model_, options_, stored));
  std::shared_ptr<BuiltCompilation> built = stored.configuration().has_sensing()
                                                ? RebuildSensingCompilation(std::move(structure))
                                                : RebuildExactCompilation(std::move(structure));
  SEPSET_RETURN_IF_ERROR(built->CompileEngine(/*stop=*/{}));
  return built;
}

absl::Status AgentState::Configure(const CallContext& context, const v1::ConfigureRequest& request,
                                   v1::ConfigureResponse* response) {
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(context.stop));
  SEPSET_ASSIGN_OR_RETURN(auto neighbourhood, Neighbourhood::Create(model_, options_, request));
  SEPSET_RETURN_IF_ERROR(CheckConsent(*neighbourhood));
  SEPSET_RETURN_IF_ERROR(CheckOwnedNames(*neighbourhood));
  // Numbers only rise, so one near the largest would bar every later compilation, for good.
  const int64_t count = request.compilation() >> 32;
  if (count > std::max<int64_t>(absl::ToUnixSeconds(options_.clock->Date()), 1 << 20)) {
    return InvalidArgument("{} refuses a compilation whose number is implausibly large",
                           options_.name);
  }
  if (request.has_sensing()) SEPSET_RETURN_IF_ERROR(CheckSensing(*neighbourhood));

  // No commit may come between taking the new number and saying which compilation is in use.
  const MutexLock build_lock(build_mutex_);
  response->set_compilation(id_in_use());
  response->set_prepared_compilation(prepared_.id);
  const uint64_t id = request.compilation();
  if (pending(id).ok()) return absl::OkStatus();
  if (const MutexLock lock(mutex_); id <= latest_id_) {
    return Aborted("{} has begun a later compilation", options_.name);
  }
  std::shared_ptr<PendingCompilation> begun;
  if (request.has_sensing()) {
    DropPreparedEngine();
    DropPendingEngine();
    auto compiled = BeginSensingCompilation(std::move(neighbourhood), context.stop);
    SEPSET_RETURN_IF_ERROR(Conceal(compiled.status()));
    begun = *std::move(compiled);
  } else {
    begun = BeginExactCompilation(std::move(neighbourhood));
  }
  const MutexLock lock(mutex_);
  latest_id_ = id;
  pending_.swap(begun);
  return absl::OkStatus();
}

absl::Status AgentState::Build(const CallContext& context, const v1::BuildRequest& request,
                               v1::BuildResponse* response) {
  response->set_bare_graph(model_.kind == Model::Kind::kBareGraph);
  const uint64_t id = request.compilation();
  SEPSET_ASSIGN_OR_RETURN(const auto compilation, pending(id));
  const MutexLock build_lock(build_mutex_);
  // A repeat must not reset the beliefs of the compilation in use.
  if (std::max(id_in_use(), prepared_.id) >= id) return absl::OkStatus();

  SEPSET_ASSIGN_OR_RETURN(auto built, compilation->Build(context, request));
  if (request.trees_only()) return Conceal(absl::OkStatus());
  DropPreparedEngine();
  SEPSET_RETURN_IF_ERROR(Conceal(built->CompileEngine(context.stop)));
  return Conceal(Prepare(
      {.id = id, .built = std::move(built), .expects_few_cases = request.expected_cases() > 0}));
}

absl::Status AgentState::Conceal(const absl::Status& status) {
  if (absl::IsCancelled(status)) return status;
  const MutexLock lock(mutex_);
  private_failure_ = MessageOf(status);
  if (status.ok()) return status;
  return FailedPrecondition(
      "{} cannot finish the compilation, for a reason that only its owner may see: run "
      "`sepset-agent status` there",
      options_.name);
}

void AgentState::DropPreparedEngine() {
  // It can still be committed, from its stored record.
  if (options_.store != nullptr) prepared_.built = nullptr;
}

void AgentState::DropPendingEngine() {
  const MutexLock lock(mutex_);
  if (pending_ != nullptr && pending_->may_hold_engine()) pending_ = nullptr;
}

absl::Status AgentState::Prepare(Prepared prepared) {
  if (options_.store != nullptr) {
    // A commit that is not yet stored has its only copy in the prepared record, which is about to
    // be replaced.
    SEPSET_RETURN_IF_ERROR(SaveCommitLocked());
    prepared.stored = ToStored(prepared.built->structure());
    SEPSET_RETURN_IF_ERROR(options_.store->SavePrepared(prepared.stored));
  }
  prepared_ = std::move(prepared);
  prepared_id_ = prepared_.id;
  return absl::OkStatus();
}

absl::Status AgentState::RebuildPrepared() {
  auto built = Rebuild(prepared_.stored);
  if (absl::IsResourceExhausted(built.status())) {
    // A compilation that has been decided matters more than one that has only begun.
    DropPendingEngine();
    built = Rebuild(prepared_.stored);
  }
  if (built.ok()) {
    prepared_.built = *std::move(built);
    return absl::OkStatus();
  }
  // A lack of memory may pass, but a change to the model or the config is for good.
  if (!absl::IsResourceExhausted(built.status())) {
    prepared_ = {};
    prepared_id_ = 0;
  }
  return Conceal(built.status());
}

absl::Status AgentState::Commit(const v1::CommitRequest& request) {
  {
    const MutexLock build_lock(build_mutex_);
    const uint64_t id = request.compilation();
    if (id == id_in_use()) return absl::OkStatus();
    if (id == 0 || id != prepared_.id) return WrongCompilation(options_.name);
    // Only the compilation that was configured last may be decided here. After a restart, a later
    // one may have begun and been forgotten.
    if (!request.decided() && !pending(id).ok()) {
      return Aborted("{} has restarted, or begun a later compilation", options_.name);
    }
    if (prepared_.built == nullptr) SEPSET_RETURN_IF_ERROR(RebuildPrepared());
    PutToUse(*prepared_.built,
             {.idle = request.owned() && prepared_.expects_few_cases && id_in_use() == 0});
    if (options_.store != nullptr) unsaved_commit_ = std::move(prepared_.stored);
    prepared_ = {};
    prepared_id_ = 0;
    // It is stored as prepared, so a full disk cannot stop the commit. Maintain tries again.
    SaveCommitLocked().IgnoreError();
  }
  NotifyChange();
  return absl::OkStatus();
}

void AgentState::FollowNeighbour(uint64_t id) {
  if (id == 0 || id != prepared_id_) return;
  v1::CommitRequest request;
  request.set_compilation(id);
  request.set_decided(true);
  // If this fails, the neighbour's call is refused as being for the wrong compilation, and the
  // cause is kept for the owner.
  Commit(request).IgnoreError();
}

void AgentState::PutToUse(const BuiltCompilation& built, InferenceInputs inputs) {
  inputs.evidence = [this] { return evidence_.Snapshot(); };
  inputs.vocabulary = &vocabulary_;
  std::shared_ptr<InferenceMode> inference = built.Start(inputs);
  const MutexLock lock(mutex_);
  in_use_.swap(inference);  // The old one is freed after the lock is released.
  id_in_use_ = built.structure().neighbourhood->compilation();
  private_failure_.clear();
}

absl::Status AgentState::SaveCommit() {
  if (!commit_unsaved_) return absl::OkStatus();
  const MutexLock build_lock(build_mutex_);
  return SaveCommitLocked();
}

absl::Status AgentState::SaveCommitLocked() {
  if (!unsaved_commit_) return absl::OkStatus();
  absl::Status status = options_.store->SaveCompilation(*unsaved_commit_);
  if (status.ok()) unsaved_commit_.reset();
  commit_unsaved_ = !status.ok();
  return status;
}

}  // namespace sepset
