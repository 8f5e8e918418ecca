// The threads on which an agent acts without being called.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/agent.h"
#include "agent/config/config.h"
#include "agent/daemon/changes.h"
#include "agent/daemon/evidence_log.h"

namespace sepset {

// One thread calls Agent::PushAndSave after each change, and another calls Agent::Maintain every
// second, so that retrying a dead neighbour does not delay beliefs for the others. In sensor
// interpretation each neighbour also has a thread that sends to it.
class Workers {
 public:
  // `report` is told why each round of maintenance failed, or "" if it did not. `log` must
  // outlive the workers.
  Workers(const AgentConfig& config, const Log* log,
          std::function<void(const std::string&)> report);

  // For AgentOptions. Thread-safe.
  void OnChange() { changes_.Notify(); }
  void OnDue(std::string_view neighbour);

  // `agent` must last until the threads have stopped, after which they may be started again.
  void Start(Agent& agent);
  // Shut down the agent's transport too, or a thread may go on waiting for a neighbour.
  void RequestStop();
  // False if a thread is still running at `deadline`.
  bool AwaitStop(absl::Time deadline);

 private:
  void PublishUntilStopped(Agent& agent);
  void MaintainUntilStopped(Agent& agent);
  void SendUntilStopped(Agent& agent, const std::string& neighbour, const Changes& due);

  const std::function<void(const std::string&)> report_;
  EvidenceLog evidence_log_;
  Changes changes_;
  std::map<std::string, Changes, std::less<>> due_;  // By neighbour, to wake its sender alone.
  std::vector<std::future<void>> threads_;
};

}  // namespace sepset
