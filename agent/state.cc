#include "agent/state.h"

#include <algorithm>
#include <utility>

#include "common/graph/triangulation.h"
#include "common/rpc/timestamp.h"

namespace sepset {

AgentState::AgentState(Model model, AgentOptions options, const StoredState& stored)
    : model_(std::move(model)),
      options_(std::move(options)),
      vocabulary_(model_, options_.name),
      incarnation_(stored.incarnation),
      evidence_(model_, vocabulary_, options_.store, stored.evidence) {
  if (!stored.compilation) return;
  latest_id_ = stored.compilation->configuration().compilation();
  // Without its compilation the agent still keeps its evidence, and waits for the next one.
  private_failure_ = MessageOf(Restore(*stored.compilation, stored.beliefs));
}

absl::Status AgentState::Restore(const v1::StoredCompilation& compilation,
                                 std::span<const v1::StoredBelief> beliefs) {
  SEPSET_ASSIGN_OR_RETURN(Structure structure, FromStored(model_, options_, compilation));
  if (compilation.configuration().has_sensing()) {
    SEPSET_ASSIGN_OR_RETURN(field_, Field::Compile(structure.neighbourhood));
    interpreter_ = NewInterpreter(field_);
    interpreter_->live().Restore(beliefs);
    id_in_use_ = latest_id_;
    return absl::OkStatus();
  }
  const auto subnet = std::make_shared<Subnet>(std::move(structure));
  SEPSET_ASSIGN_OR_RETURN(reasoner_, NewReasoner(subnet));
  if (reasoner_ != nullptr) reasoner_->live().situation.Restore(beliefs);
  latest_subnet_ = subnet;
  id_in_use_ = latest_id_;
  return absl::OkStatus();
}

void AgentState::NotifyChange() const {
  if (options_.on_change) options_.on_change();
  if (!options_.on_due) return;
  for (const auto& [neighbour, shared] : options_.policy.shared) options_.on_due(neighbour);
}

absl::Status AgentState::Configure(const v1::ConfigureRequest& request) {
  SEPSET_ASSIGN_OR_RETURN(auto neighbourhood, Neighbourhood::Create(model_, options_, request));
  SEPSET_RETURN_IF_ERROR(CheckConsent(*neighbourhood));
  // Numbers only rise, so one near the largest would bar every later compilation, for good.
  const int64_t count = request.compilation() >> 32;
  if (count > std::max<int64_t>(absl::ToUnixSeconds(options_.clock()), 1 << 20)) {
    return InvalidArgument("{} refuses a compilation whose number is implausibly large",
                           options_.name);
  }
  if (request.has_sensing()) return PrepareField(neighbourhood);
  const std::lock_guard lock(mutex_);
  if (request.compilation() == latest_id_ && compilation_ != nullptr) return absl::OkStatus();
  if (request.compilation() <= latest_id_) {
    return Aborted("{} has begun a later compilation", options_.name);
  }
  latest_id_ = request.compilation();
  compilation_ = std::make_shared<Compilation>(std::move(neighbourhood));
  field_ = nullptr;
  return absl::OkStatus();
}

absl::Status AgentState::Build(const v1::BuildRequest& request) {
  if (const auto sensing = field(request.compilation())) return BuildField(sensing, request);
  SEPSET_ASSIGN_OR_RETURN(const auto pending, compilation(request.compilation()));
  const std::lock_guard build_lock(build_mutex_);
  // A repeat must not reset the beliefs and sequence numbers of the compilation in use.
  if (id_in_use_ >= request.compilation()) return absl::OkStatus();

  const double expected_cases = request.expected_cases() > 0 ? request.expected_cases() : kThorough;
  SEPSET_ASSIGN_OR_RETURN(Structure structure, pending->Finish(expected_cases));
  const auto subnet = std::make_shared<Subnet>(std::move(structure), expected_cases);
  const absl::Status status = request.trees_only() ? absl::OkStatus() : PutToUse(subnet);
  {
    const std::lock_guard lock(mutex_);
    latest_subnet_ = subnet;
  }
  SEPSET_RETURN_IF_ERROR(Conceal(status));
  NotifyChange();
  return absl::OkStatus();
}

absl::Status AgentState::Conceal(const absl::Status& status) {
  const std::lock_guard lock(mutex_);
  private_failure_ = MessageOf(status);
  if (status.ok()) return status;
  return FailedPrecondition(
      "{} cannot finish the compilation, for a reason that only its owner may see: run "
      "`sepset-agent status` there",
      options_.name);
}

absl::StatusOr<std::shared_ptr<Reasoner>> AgentState::NewReasoner(
    const std::shared_ptr<Subnet>& subnet) {
  if (model_.kind == Model::Kind::kBareGraph) return nullptr;
  SEPSET_RETURN_IF_ERROR(subnet->CompileEngine());
  return std::make_shared<Reasoner>(subnet, [this] { return evidence_.Snapshot(); }, incarnation_);
}

absl::Status AgentState::PutToUse(const std::shared_ptr<Subnet>& subnet) {
  SEPSET_ASSIGN_OR_RETURN(std::shared_ptr<Reasoner> reasoner, NewReasoner(subnet));
  if (options_.store != nullptr) {
    SEPSET_RETURN_IF_ERROR(options_.store->SaveCompilation(ToStored(subnet->structure())));
  }
  const std::lock_guard lock(mutex_);
  reasoner_.swap(reasoner);
  interpreter_ = nullptr;
  id_in_use_ = subnet->neighbourhood().compilation();
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Compilation>> AgentState::compilation(uint64_t id) const {
  const std::lock_guard lock(mutex_);
  if (compilation_ == nullptr || id != latest_id_) return WrongCompilation(options_.name);
  return compilation_;
}

absl::StatusOr<std::shared_ptr<Reasoner>> AgentState::reasoner() const {
  if (model_.kind == Model::Kind::kBareGraph) {
    return FailedPrecondition("{} holds a bare graph, which has no probabilities", options_.name);
  }
  const std::lock_guard lock(mutex_);
  if (reasoner_ != nullptr) return reasoner_;
  if (interpreter_ != nullptr) {
    return FailedPrecondition(
        "{} is compiled for sensor interpretation, and this needs the exact mode", options_.name);
  }
  return FailedPrecondition("{} is not compiled; the coordinator must run `sepset compile`",
                            options_.name);
}

std::shared_ptr<const Subnet> AgentState::latest_subnet() const {
  const std::lock_guard lock(mutex_);
  return latest_subnet_;
}

std::string AgentState::private_failure() const {
  const std::lock_guard lock(mutex_);
  return private_failure_;
}

v1::GetStatusResponse AgentState::Status() const {
  v1::GetStatusResponse status;
  status.set_agent(options_.name);
  std::shared_ptr<Reasoner> reasoner;
  {
    const std::lock_guard lock(mutex_);
    status.set_compilation(id_in_use_);
    status.set_latest_compilation(latest_id_);
    if (compilation_ != nullptr) compilation_->Report(&status);
    if (interpreter_ != nullptr) {
      interpreter_->Report(&status);
      return status;
    }
    reasoner = reasoner_;
  }
  if (reasoner == nullptr) {
    status.set_phase(status.compilation() == 0 ? v1::PHASE_UNCOMPILED : v1::PHASE_TRIANGULATED);
    return status;
  }
  const Freshness freshness = reasoner->live().situation.freshness();
  const bool ready = freshness.communicated_at || reasoner->subnet().neighbourhood().size() == 0;
  status.set_phase(ready ? v1::PHASE_READY : v1::PHASE_COMPILED);
  status.mutable_stale()->Add(freshness.stale.begin(), freshness.stale.end());
  if (freshness.communicated_at) {
    *status.mutable_communicated_at() = ToTimestamp(*freshness.communicated_at);
  }
  return status;
}

}  // namespace sepset
