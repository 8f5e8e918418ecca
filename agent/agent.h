// One vendor's agent, free of sockets and threads of its own.
#pragma once

#include <absl/time/clock.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "agent/policy.h"
#include "common/base/status.h"
#include "common/model/model.h"
#include "common/rpc/router.h"
#include "common/rpc/transport.h"

namespace sepset {

class AgentState;
class Store;

struct AgentOptions {
  std::string name;
  Policy policy;
  Transport* peers = nullptr;     // Reaches the neighbours. Must outlive the agent.
  Store* store = nullptr;         // Null for an agent that stores nothing. Must outlive the agent.
  double memory_limit_bytes = 0;  // For tables; 0 means what the machine has.
  bool live = false;              // Maintain sends changed beliefs, without a coordinator.
  std::function<absl::Time()> clock = absl::Now;

  // Optional, and called from any thread with no lock held.
  // Sees every message that the gate lets out to a neighbour.
  std::function<void(std::string_view neighbour, const Message& message)> on_sent;
  // The live evidence, a neighbour's belief or the compilation has changed.
  std::function<void()> on_change;
  // Agent::Send may have something new for this neighbour.
  std::function<void(std::string_view neighbour)> on_due;
};

// Thread-safe.
class Agent {
 public:
  // Takes up whatever the store holds.
  static absl::StatusOr<std::unique_ptr<Agent>> Create(Model model, AgentOptions options);
  ~Agent();

  // Adds the unary methods of the Peer, Control and Owner services. The agent must outlive them.
  void AddRoutes(Router& router);

  // The work that a change calls for: sending changed beliefs in live mode, and storing those
  // heard. Waits for no neighbour that is known to be out of reach.
  absl::Status Publish(absl::Time deadline);
  // To be called now and then: rejoins the neighbours that were out of reach, and then publishes.
  // What fails is tried again by the next call.
  absl::Status Maintain(absl::Time deadline);

  // In sensor interpretation, sends the neighbour what is due and the send policy allows. Returns
  // when to call again, unless `on_due` comes first. One thread for each neighbour lets none delay
  // another.
  absl::Time Send(std::string_view neighbour, absl::Time deadline);

 private:
  explicit Agent(std::unique_ptr<AgentState> state);

  std::unique_ptr<AgentState> state_;
};

}  // namespace sepset
