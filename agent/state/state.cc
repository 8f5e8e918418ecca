#include "agent/state/state.h"

#include <algorithm>
#include <utility>

#include "agent/base/dates.h"
#include "agent/compile/placeholders.h"

namespace sepset {

AgentState::AgentState(Model model, AgentOptions options, const StoredState& stored)
    : model_(std::move(model)),
      options_(std::move(options)),
      vocabulary_(model_, options_.name),
      started_at_(options_.clock->Steady()),
      evidence_(model_, vocabulary_, options_.store, stored.evidence) {
  // Without its compilation the agent still keeps its evidence, and waits for the next one.
  const absl::Status restored = Restore(stored);
  private_failure_ = MessageOf(restored);
}

void AgentState::NotifyChange() const {
  if (options_.on_change) options_.on_change();
  if (!options_.on_due) return;
  for (const auto& [neighbour, shared] : options_.policy.shared) options_.on_due(neighbour);
}

absl::Status AgentState::Configure(const v1::ConfigureRequest& request,
                                   v1::ConfigureResponse* response) {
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
  const std::lock_guard build_lock(build_mutex_);
  response->set_compilation(id_in_use_);
  response->set_prepared_compilation(prepared_.id);
  const uint64_t id = request.compilation();
  if (compilation(id).ok() || field(id) != nullptr) return absl::OkStatus();
  if (id <= latest_id_) return Aborted("{} has begun a later compilation", options_.name);
  std::shared_ptr<Field> field;
  if (request.has_sensing()) {
    DropUnusedEngines();
    // Comparing priors takes the engine, so it is compiled at once.
    absl::StatusOr<std::shared_ptr<Field>> compiled = Field::Compile(neighbourhood);
    SEPSET_RETURN_IF_ERROR(Conceal(compiled.status()));
    field = *std::move(compiled);
  }
  const std::lock_guard lock(mutex_);
  latest_id_ = id;
  compilation_ = field ? nullptr : std::make_shared<Compilation>(std::move(neighbourhood));
  field_ = std::move(field);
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

absl::StatusOr<std::shared_ptr<Compilation>> AgentState::compilation(uint64_t id) const {
  const std::lock_guard lock(mutex_);
  if (compilation_ == nullptr || id != latest_id_) return WrongCompilation(options_.name);
  return compilation_;
}

absl::StatusOr<std::shared_ptr<ExactInference>> AgentState::reasoner() const {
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

std::shared_ptr<Field> AgentState::latest_field() const {
  const std::lock_guard lock(mutex_);
  return field_ == nullptr && interpreter_ != nullptr ? interpreter_->shared_field() : field_;
}

std::shared_ptr<Field> AgentState::field(uint64_t id) const {
  const std::lock_guard lock(mutex_);
  return id == latest_id_ ? field_ : nullptr;
}

std::shared_ptr<Interpreter> AgentState::interpreter() const {
  const std::lock_guard lock(mutex_);
  return interpreter_;
}

std::shared_ptr<const Subnet> AgentState::latest_subnet() const {
  const std::lock_guard lock(mutex_);
  return latest_subnet_;
}

std::string AgentState::private_failure() const {
  const std::lock_guard lock(mutex_);
  std::string refusal = compilation_ ? compilation_->private_failure() : "";
  return refusal.empty() ? private_failure_ : refusal;
}

v1::GetStatusResponse AgentState::Status() const {
  v1::GetStatusResponse status;
  status.set_agent(options_.name);
  std::shared_ptr<ExactInference> reasoner;
  std::shared_ptr<Interpreter> interpreter;
  {
    const std::lock_guard lock(mutex_);
    status.set_compilation(id_in_use_);
    status.set_latest_compilation(latest_id_);
    status.set_prepared_compilation(prepared_id_);
    if (compilation_ != nullptr) compilation_->Report(&status);
    reasoner = reasoner_;
    interpreter = interpreter_;
  }
  status.set_phase(status.compilation() == 0 ? v1::PHASE_UNCOMPILED : v1::PHASE_TRIANGULATED);
  if (reasoner != nullptr) reasoner->Report(&status);
  if (interpreter != nullptr) interpreter->Report(&status);
  AddSelfIfIgnoringEvidence(status.mutable_stale());
  return status;
}

void AgentState::AddSelfIfIgnoringEvidence(
    google::protobuf::RepeatedPtrField<v1::Stale>* stale) const {
  if (!evidence_.Snapshot()->some_ignored) return;
  v1::Stale& self = *stale->Add();
  self.set_agent(options_.name);
  self.set_ignores_evidence(true);
  *self.mutable_since() = DateOf(*options_.clock, started_at_);
}

}  // namespace sepset
