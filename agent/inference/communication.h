// Belief propagation over the hypertree: a collect towards the root, then a distribute. A neighbour
// that cannot be reached is left out, and its side's last belief stays in use, marked as stale.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>
#include <vector>

#include "agent/inference/belief_state.h"

namespace sepset {

// One agent's part in one communication. No lock is held during a call, so the agent goes on
// answering and taking evidence meanwhile.
class Communication {
 public:
  // Nobody waits for the agents in `unreachable`.
  Communication(BeliefState& belief_state, std::vector<std::string> unreachable,
                absl::Time deadline);

  // With this agent as the root. Returns the agents that were not reached.
  std::vector<std::string> RunAsRoot();

  // The next two need no coordinator. Their errors give the cause of each link's failure, and are
  // for the owner alone.

  // Retries the links that are down. If one is back, it makes up for the missed communication. With
  // `heartbeat` it calls the other neighbours in any case, to find out if one has gone. A live
  // neighbour answers with its own report, so beliefs cross in both directions even if only one end
  // can make calls.
  absl::Status Refresh(bool heartbeat);
  // Sends whatever has changed, over the links that are up. An agent that is not live only relays
  // what it has received, with its own evidence as of the last communication.
  absl::Status Push();

  absl::Status AnswerCollect(int caller, const v1::CollectBeliefRequest& request,
                             v1::CollectBeliefResponse* response);
  absl::Status AnswerDistribute(int caller, const v1::DistributeBeliefRequest& request,
                                v1::DistributeBeliefResponse* response);

 private:
  enum class Distribution {
    kToAll,         // The call recurses to every agent beyond the links.
    kToNeighbours,  // Each neighbour gets a report, and later passes on only what has changed.
    kOnlyChanges,   // Likewise, but only neighbours that are up and have something to learn.
  };

  // Collects over the links, and then releases this agent's evidence into the beliefs that it
  // sends.
  void CollectAndRelease(const std::vector<int>& links, bool rejoining, absl::Time deadline);
  void Collect(std::vector<int> links, bool rejoining, absl::Time deadline);
  void Distribute(std::vector<int> links, Distribution distribution);
  // Each makes one call over every link, and returns those whose report must be sent again.
  std::vector<int> CallCollect(const std::vector<int>& links, bool rejoining, absl::Time deadline);
  std::vector<int> CallDistribute(const std::vector<int>& links, Distribution distribution);
  void FailIfStillRefused(const std::vector<int>& links);
  void DropUnreachable(std::vector<int>& links);
  void Fail(int link, absl::Time called_at, const absl::Status& cause);
  void NoteUnreachable(const std::string& agent);
  absl::Status Outcome() const;
  absl::Time Now() const { return neighbourhood_.options().clock->Steady(); }
  absl::Time Halfway() const;

  BeliefState& belief_state_;
  const Neighbourhood& neighbourhood_;
  std::vector<std::string> unreachable_;
  absl::flat_hash_set<std::string> is_unreachable_;  // The same agents.
  std::vector<std::string> causes_;
  const absl::Time deadline_;
};

}  // namespace sepset
