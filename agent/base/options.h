// What an agent is given by the program that runs it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "agent/base/policy.h"
#include "common/base/clock.h"
#include "common/rpc/transport.h"
#include "sepset/v1/audit.pb.h"

namespace sepset {

class MemoryBudget;
class Store;

// Unpredictable, and thread-safe.
uint64_t RandomNumber();

struct AgentOptions {
  std::string name;
  Policy policy;
  Transport* peers = nullptr;     // Reaches the neighbours. Must outlive the agent.
  Store* store = nullptr;         // Null for an agent that stores nothing. Must outlive the agent.
  double memory_limit_bytes = 0;  // For tables; 0 means what the machine has.
  std::shared_ptr<MemoryBudget> memory;  // Made from that limit by Agent::Create.
  bool live = false;  // Its own evidence goes out at once, without a coordinator.
  const Clock* clock = &Clock::OfThisMachine();
  std::function<uint64_t()> random = RandomNumber;

  // Optional, and called from any thread with no lock held.
  // Sees every message that the gate lets out to a neighbour, and its link's layout once that is
  // known.
  std::function<void(std::string_view neighbour, const Message& message,
                     const std::shared_ptr<const v1::LinkLayout>& layout)>
      on_sent;
  // The live evidence, a neighbour's belief or the compilation has changed.
  std::function<void()> on_change;
  // Agent::Send may have something new for this neighbour.
  std::function<void(std::string_view neighbour)> on_due;
};

}  // namespace sepset
