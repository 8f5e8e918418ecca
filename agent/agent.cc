#include "agent/agent.h"

#include <absl/strings/str_join.h>

#include <utility>

#include "agent/inference/communication.h"
#include "agent/services/services.h"
#include "agent/state.h"

namespace sepset {

absl::StatusOr<std::unique_ptr<Agent>> Agent::Create(Model model, AgentOptions options) {
  SEPSET_RETURN_IF_ERROR(CheckPolicy(options.policy, model));
  StoredState stored;
  if (options.store != nullptr) {
    SEPSET_ASSIGN_OR_RETURN(stored, options.store->Load());
  }
  return std::unique_ptr<Agent>(
      new Agent(std::make_unique<AgentState>(std::move(model), std::move(options), stored)));
}

Agent::Agent(std::unique_ptr<AgentState> state) : state_(std::move(state)) {}
Agent::~Agent() = default;

void Agent::AddRoutes(Router& router) {
  AddPeerService(*state_, router);
  AddControlService(*state_, router);
  AddOwnerService(*state_, router);
}

absl::Status Agent::Maintain(absl::Time deadline) {
  const auto reasoner = state_->reasoner();
  if (!reasoner.ok()) return absl::OkStatus();
  Situation& live = (*reasoner)->live().situation;
  const AgentOptions& options = state_->options();

  const std::vector<std::string> unreachable =
      Communication(live, {}, deadline).Refresh(/*push=*/options.live);
  absl::Status status;
  if (options.store != nullptr) {
    for (const v1::StoredBelief& belief : live.TakeUnsaved()) {
      status.Update(options.store->SaveBelief(belief));
    }
  }
  if (!unreachable.empty()) {
    status.Update(Unavailable("no belief from {}", absl::StrJoin(unreachable, ", ")));
  }
  return status;
}

}  // namespace sepset
