#include "agent/state/state.h"

#include <utility>

#include "agent/base/dates.h"
#include "agent/inference/describe.h"

namespace sepset {
namespace {

std::shared_ptr<InferenceMode> Uncompiled(const std::string& agent, const Model& model) {
  return std::make_shared<InferenceMode>(
      agent, model.kind == Model::Kind::kBareGraph
                 ? NoProbabilities(agent)
                 : FailedPrecondition(
                       "{} is not compiled; the coordinator must run `sepset compile`", agent));
}

}  // namespace

AgentState::AgentState(Model model, AgentOptions options, const StoredState& stored)
    : model_(std::move(model)),
      options_(std::move(options)),
      vocabulary_(model_, options_.name),
      started_at_(options_.clock->Steady()),
      evidence_(model_, vocabulary_, options_.store, stored.evidence),
      in_use_(Uncompiled(options_.name, model_)) {
  // Without its compilation the agent still keeps its evidence, and waits for the next one.
  const MutexLock build_lock(build_mutex_);
  private_failure_ = MessageOf(Restore(stored));
}

void AgentState::NotifyChange() const {
  if (options_.on_change) options_.on_change();
  if (!options_.on_due) return;
  for (const auto& [neighbour, shared] : options_.policy.shared) options_.on_due(neighbour);
}

std::shared_ptr<InferenceMode> AgentState::in_use() const {
  const MutexLock lock(mutex_);
  return in_use_;
}

uint64_t AgentState::id_in_use() const {
  const MutexLock lock(mutex_);
  return id_in_use_;
}

absl::StatusOr<std::shared_ptr<PendingCompilation>> AgentState::pending(uint64_t id) const {
  const MutexLock lock(mutex_);
  if (pending_ == nullptr || id != latest_id_) return WrongCompilation(options_.name);
  return pending_;
}

v1::GetStatusResponse AgentState::Status() const {
  v1::GetStatusResponse status;
  status.set_agent(options_.name);
  std::shared_ptr<InferenceMode> in_use;
  {
    const MutexLock lock(mutex_);
    status.set_compilation(id_in_use_);
    status.set_latest_compilation(latest_id_);
    status.set_prepared_compilation(prepared_id_);
    if (pending_ != nullptr) pending_->AddStatus(&status);
    in_use = in_use_;
  }
  status.set_phase(status.compilation() == 0 ? v1::PHASE_UNCOMPILED : v1::PHASE_TRIANGULATED);
  in_use->AddStatus(&status);
  AddSelfIfIgnoringEvidence(status.mutable_stale());
  return status;
}

void AgentState::Describe(const v1::DescribeRequest& request,
                          v1::DescribeResponse* response) const {
  response->set_agent(options_.name);
  DescribeModel(model_, response);
  for (v1::Observation& observation : evidence_.Observations()) {
    *response->add_evidence() = std::move(observation);
  }
  for (const std::string& name : evidence_.Ignored()) response->add_ignored_evidence(name);
  std::shared_ptr<InferenceMode> in_use;
  std::shared_ptr<PendingCompilation> later;
  {
    const MutexLock lock(mutex_);
    response->set_private_failure(private_failure_);
    in_use = in_use_;
    if (latest_id_ != id_in_use_) later = pending_;
  }
  in_use->Describe(request, response);
  if (later != nullptr) later->Describe(request, response);
}

void AgentState::AddSelfIfIgnoringEvidence(
    google::protobuf::RepeatedPtrField<v1::Stale>* stale) const {
  if (!evidence_.Snapshot()->some_ignored) return;
  v1::Stale& self = *stale->Add();
  self.set_agent(options_.name);
  self.set_ignores_evidence(true);
  *self.mutable_since() = DateOf(*options_.clock, started_at_);
}

template <typename Response>
void AgentState::AddIgnoredEvidence(Response* response) const {
  if (!evidence_.Snapshot()->some_ignored) return;
  for (const std::string& name : evidence_.Ignored()) response->add_ignored_evidence(name);
  AddSelfIfIgnoringEvidence(response->mutable_stale());
}

absl::Status AgentState::Query(const CallContext& context, const v1::QueryRequest& request,
                               v1::QueryResponse* response) const {
  AddIgnoredEvidence(response);
  return in_use()->Query(context, request, response);
}

absl::Status AgentState::RankTests(const CallContext& context, const v1::RankTestsRequest& request,
                                   v1::RankTestsResponse* response) const {
  AddIgnoredEvidence(response);
  return in_use()->RankTests(context, request, response);
}

absl::Status AgentState::Communicate(const CallContext& context,
                                     const v1::CommunicateRequest& request,
                                     v1::CommunicateResponse* response) const {
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(context.stop));
  SEPSET_RETURN_IF_ERROR(in_use()->Communicate(context, request, response));
  if (request.batch() != 0) return absl::OkStatus();
  const v1::GetStatusResponse status = Status();
  response->set_impossible_evidence(status.impossible_evidence());
  for (const v1::Stale& part : status.stale()) {
    if (part.ignores_evidence()) response->add_ignoring_evidence(part.agent());
  }
  return absl::OkStatus();
}

// Priors are compared while a field is compiled, and again after either end of a link restarts.
absl::Status AgentState::ComparePriors(const CallContext& context,
                                       const v1::ComparePriorsRequest& request,
                                       v1::ComparePriorsResponse* response) const {
  std::shared_ptr<PendingCompilation> pending;
  {
    const MutexLock lock(mutex_);
    pending = pending_;
  }
  if (pending != nullptr && pending->IsForField(request.field())) {
    return pending->ComparePriors(context, request, response);
  }
  return in_use()->ComparePriors(context, request, response);
}

}  // namespace sepset
