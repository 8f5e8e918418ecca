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
  std::vector<std::string> Lead();

  // These two need no coordinator. They fail with the reason that each link failed for, which is
  // for the owner.
  // Tries the links that were lost, and makes up for the missed communication if one is back. With
  // `greet` it calls the other neighbours in any case, and so finds out if one has gone. A live one
  // answers with its own report, so a link that works one way still carries beliefs both ways.
  absl::Status Refresh(bool greet);
  // Sends out whatever has changed, over the links that are not lost. An agent that is not live
  // sends only what it has heard, with its own evidence as of the last communication.
  absl::Status Push();

  absl::Status Answer(int caller, const v1::CollectBeliefRequest& request,
                      v1::CollectBeliefResponse* response);
  absl::Status Answer(int caller, const v1::DistributeBeliefRequest& request,
                      v1::DistributeBeliefResponse* response);

 private:
  enum class Reach {
    kAll,          // Every agent beyond the links hears.
    kNeighbours,   // The neighbours hear, and pass on only what changes.
    kOnlyChanges,  // A neighbour hears only if it has something to learn, and is not lost.
  };

  // From all of an agent's sides, or all but the caller's, for beliefs that hold its own evidence.
  void CollectAll(const std::vector<int>& links, bool rejoining, absl::Time deadline);
  void Collect(std::vector<int> links, bool rejoining, absl::Time deadline);
  void Distribute(std::vector<int> links, Reach reach);
  // Each makes one call over every link, and returns those whose report must be sent again.
  std::vector<int> Fetch(const std::vector<int>& links, bool rejoining, absl::Time deadline);
  std::vector<int> Deliver(const std::vector<int>& links, Reach reach);
  void FailToAgree(const std::vector<int>& links);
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
