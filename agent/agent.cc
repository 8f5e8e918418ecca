#include "agent/agent.h"

#include <utility>

#include "agent/services/services.h"
#include "agent/state/state.h"
#include "common/base/memory_limit.h"
#include "common/engine/memory_budget.h"

namespace sepset {

absl::StatusOr<std::unique_ptr<Agent>> Agent::Create(Model model, AgentOptions options) {
  SEPSET_RETURN_IF_ERROR(CheckPolicy(options.policy, model));
  const double limit = options.memory_limit_bytes;
  options.memory = std::make_shared<MemoryBudget>(limit > 0 ? limit : AvailableMemoryBytes());
  StoredState stored;
  if (options.store != nullptr) {
    SEPSET_ASSIGN_OR_RETURN(stored, options.store->Load());
  }
  // An earlier release admitted models with less room to spare, and what it stored must still work.
  MemoryBudget& memory = *options.memory;
  memory.set_lenient(true);
  auto state = std::make_unique<AgentState>(std::move(model), std::move(options), stored);
  memory.set_lenient(false);
  return std::unique_ptr<Agent>(new Agent(std::move(state)));
}

Agent::Agent(std::unique_ptr<AgentState> state) : state_(std::move(state)) {}
Agent::~Agent() = default;

void Agent::AddRoutes(Router& router) {
  AddPeerService(*state_, router);
  AddControlService(*state_, router);
  AddOwnerService(*state_, router);
  AddFeed(*state_, router);
}

absl::Status Agent::PushAndSave(absl::Time deadline) {
  return state_->in_use()->PushAndSave(deadline);
}

absl::Time Agent::Send(std::string_view neighbour, absl::Time deadline) {
  return state_->in_use()->Send(neighbour, deadline);
}

const Model& Agent::model() const { return state_->model(); }

v1::GetStatusResponse Agent::Status() const { return state_->Status(); }

absl::Status Agent::Maintain(absl::Time deadline) {
  absl::Status status = state_->SaveCommit();
  status.Update(state_->in_use()->Maintain(deadline));
  status.Update(PushAndSave(deadline));
  return status;
}

}  // namespace sepset
