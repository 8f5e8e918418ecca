// One vendor's agent, free of sockets and timers.
#pragma once

#include <memory>
#include <string_view>

#include "agent/base/options.h"
#include "common/base/status.h"
#include "common/model/model.h"
#include "common/rpc/router.h"
#include "sepset/v1/control.pb.h"

namespace sepset {

class AgentState;

// Thread-safe.
class Agent {
 public:
  // Restores the evidence, the compilation and the beliefs that the store holds.
  static absl::StatusOr<std::unique_ptr<Agent>> Create(Model model, AgentOptions options);
  ~Agent();

  // Adds the Peer, Control and Owner services, apart from Watch and GetHealth, which are the
  // daemon's. The agent must outlive them.
  void AddRoutes(Router& router);

  // Deadlines, and the time that Send returns, are steady times.

  // The work that `on_change` calls for: passing on changed beliefs, and storing those heard. Waits
  // for no neighbour that is known to be out of reach.
  absl::Status PushAndSave(absl::Time deadline);
  // To be called now and then: rejoins the neighbours that were out of reach, and then publishes.
  // What fails is tried again by the next call.
  absl::Status Maintain(absl::Time deadline);

  // In sensor interpretation, sends the neighbour what is due and the send policy allows. Returns
  // when to call again, unless `on_due` comes first. Call it from one thread for each neighbour, so
  // that a slow neighbour delays no other.
  absl::Time Send(std::string_view neighbour, absl::Time deadline);

  const Model& model() const;
  // What the coordinator would be told.
  v1::GetStatusResponse Status() const;

 private:
  explicit Agent(std::unique_ptr<AgentState> state);

  std::unique_ptr<AgentState> state_;
};

}  // namespace sepset
