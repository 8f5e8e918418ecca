// The part of AgentState that changes the compilation in use, in two phases. Build does all that
// can fail, and stores the result. The coordinator commits only once every agent has built, and
// from then on any agent that has the compilation in use is proof that the others must follow.
#include <algorithm>
#include <utility>

#include "agent/state/state.h"
#include "common/graph/triangulation.h"

namespace sepset {
namespace {

// The coordinator starts the first communication straight after the commit, unless it has failed.
constexpr absl::Duration kFirstContactTime = absl::Seconds(2);

uint64_t IdOf(const v1::StoredCompilation& stored) { return stored.configuration().compilation(); }

}  // namespace

absl::Status AgentState::Restore(const StoredState& stored) {
  if (stored.prepared) {
    prepared_ = {.id = IdOf(*stored.prepared), .stored = *stored.prepared};
    latest_id_ = prepared_id_ = prepared_.id;
  }
  if (!stored.compilation) return absl::OkStatus();
  latest_id_ = std::max(latest_id_, IdOf(*stored.compilation));
  SEPSET_ASSIGN_OR_RETURN(const Built built, Rebuild(*stored.compilation));
  PutToUse(built, &stored.beliefs);
  // Written again with a digest of its structure, it lets the model's numbers change. The old
  // record still serves if the disk is full.
  if (stored.compilation->structure_digest().empty() && !stored.prepared) {
    options_.store->SaveCompilation(built.stored).IgnoreError();
  }
  return absl::OkStatus();
}

absl::StatusOr<AgentState::Built> AgentState::Rebuild(const v1::StoredCompilation& stored) const {
  SEPSET_ASSIGN_OR_RETURN(Structure structure, FromStored(model_, options_, stored));
  Built built{.id = IdOf(stored),
              .stored = stored.structure_digest().empty() ? ToStored(structure) : stored};
  built.stored.set_model_digest(stored.model_digest());
  if (stored.configuration().has_sensing()) {
    SEPSET_ASSIGN_OR_RETURN(built.field, Field::Compile(structure.neighbourhood));
    return built;
  }
  const auto subnet = std::make_shared<Subnet>(std::move(structure));
  SEPSET_RETURN_IF_ERROR(subnet->CompileEngine());
  built.subnet = subnet;
  return built;
}

absl::Status AgentState::Build(const v1::BuildRequest& request) {
  const std::shared_ptr<Field> sensing = field(request.compilation());
  const auto pending = compilation(request.compilation());
  if (sensing == nullptr) SEPSET_RETURN_IF_ERROR(pending.status());
  const std::lock_guard build_lock(build_mutex_);
  // A repeat must not reset the beliefs of the compilation in use.
  if (std::max(id_in_use_, prepared_.id) >= request.compilation()) return absl::OkStatus();

  Built built{
      .id = request.compilation(), .field = sensing, .for_batches = request.expected_cases() > 0};
  if (sensing != nullptr) {
    // The events' tables are the prior, which every station has.
    return Conceal(Prepare({.neighbourhood = sensing->shared_neighbourhood(),
                            .table_counts = std::vector<bool>(model_.variables.size(), true),
                            .tied = sensing->neighbourhood().shared()},
                           std::move(built)));
  }
  const double expected_cases = built.for_batches ? request.expected_cases() : kThorough;
  SEPSET_ASSIGN_OR_RETURN(Structure structure, (*pending)->Finish(expected_cases));
  const auto subnet = std::make_shared<Subnet>(std::move(structure), expected_cases);
  built.subnet = subnet;
  absl::Status status;
  if (!request.trees_only()) {
    DropUnusedEngines();
    status = subnet->CompileEngine();
    if (status.ok()) status = Prepare(subnet->structure(), std::move(built));
  }
  {
    const std::lock_guard lock(mutex_);
    latest_subnet_ = subnet;
  }
  return Conceal(status);
}

void AgentState::DropUnusedEngines() {
  // The stored record is enough to commit it still.
  if (options_.store != nullptr)
    prepared_ = {.id = prepared_.id, .stored = std::move(prepared_.stored)};
  const std::lock_guard lock(mutex_);
  field_ = nullptr;
  if (latest_subnet_ != nullptr && latest_subnet_->neighbourhood().compilation() != id_in_use_) {
    latest_subnet_ = nullptr;
  }
}

absl::Status AgentState::Prepare(const Structure& structure, Built built) {
  if (options_.store != nullptr) {
    // Until that is stored, the record that this one replaces is its only copy.
    SEPSET_RETURN_IF_ERROR(SaveCommitLocked());
    built.stored = ToStored(structure);
    SEPSET_RETURN_IF_ERROR(options_.store->SavePrepared(built.stored));
  }
  prepared_ = std::move(built);
  prepared_id_ = prepared_.id;
  return absl::OkStatus();
}

absl::Status AgentState::Commit(uint64_t id, bool decided, bool temporary) {
  {
    const std::lock_guard build_lock(build_mutex_);
    if (id == id_in_use_) return absl::OkStatus();
    if (id == 0 || id != prepared_.id) return WrongCompilation(options_.name);
    // After a restart, a later compilation may have begun here and been forgotten.
    if (!decided && !compilation(id).ok() && field(id) == nullptr) {
      return Aborted("{} has restarted, or begun a later compilation", options_.name);
    }
    if (prepared_.subnet == nullptr && prepared_.field == nullptr) {
      absl::StatusOr<Built> rebuilt = Rebuild(prepared_.stored);
      if (absl::IsResourceExhausted(rebuilt.status())) {
        DropUnusedEngines();
        rebuilt = Rebuild(prepared_.stored);
      }
      if (absl::IsResourceExhausted(rebuilt.status())) return Conceal(rebuilt.status());
      if (!rebuilt.ok()) {
        prepared_ = {};
        prepared_id_ = 0;
        return Conceal(rebuilt.status());
      }
      prepared_ = *std::move(rebuilt);
    }
    prepared_.for_batches &= temporary;
    PutToUse(prepared_, /*beliefs=*/nullptr);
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
  // A failure shows as the wrong compilation, and its cause is kept for the owner.
  if (id != 0 && id == prepared_id_) Commit(id, /*decided=*/true).IgnoreError();
}

void AgentState::PutToUse(const Built& built, const std::vector<v1::StoredBelief>* beliefs) {
  const EvidenceSource evidence = [this] { return evidence_.Snapshot(); };
  std::shared_ptr<Interpreter> interpreter;
  std::shared_ptr<ExactInference> reasoner;
  if (built.field != nullptr) {
    interpreter = std::make_shared<Interpreter>(built.field, evidence);
    if (beliefs != nullptr) interpreter->live().Restore(*beliefs);
    if (built.for_batches) interpreter->live().Doze();
  } else if (model_.kind == Model::Kind::kNetwork) {
    reasoner = std::make_shared<ExactInference>(built.subnet, evidence);
    BeliefState& live = reasoner->live().belief_state;
    if (beliefs != nullptr) live.Restore(*beliefs);
    if (!built.for_batches) live.ExpectContactBy(options_.clock->Steady() + kFirstContactTime);
  }
  const std::lock_guard lock(mutex_);
  interpreter_.swap(interpreter);
  reasoner_.swap(reasoner);
  latest_subnet_ = built.subnet;
  id_in_use_ = built.id;
  private_failure_.clear();
}

absl::Status AgentState::SaveCommit() {
  if (!commit_unsaved_) return absl::OkStatus();
  const std::lock_guard build_lock(build_mutex_);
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
