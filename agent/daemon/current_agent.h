// Passes calls to the agent in use, and holds them back while that is replaced.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>

#include "agent/agent.h"
#include "agent/daemon/feed_relay.h"
#include "common/rpc/router.h"

namespace sepset {

// The routes are thread-safe. The rest is for one thread.
class CurrentAgent {
 public:
  explicit CurrentAgent(std::unique_ptr<Agent> agent);

  // The agent's routes. They outlast a replacement, and so does their memory of repeated calls.
  const Router& routes() const { return routes_; }
  Agent& agent() const { return *agent_; }

  // Makes new calls and open feeds wait until ReleaseCalls. True once no call is left in the agent,
  // and false if some still are at `deadline`. May be called again, to wait longer.
  bool HoldCalls(absl::Time deadline);
  // Only after HoldCalls has returned true.
  void Replace(std::unique_ptr<Agent> agent);
  void ReleaseCalls();

 private:
  // Runs `call` once calls are not held. `feed` is interrupted when they next are, and may be null.
  template <typename Function>
  absl::Status WithAgent(absl::Time deadline, FeedRelay* feed, Function call);
  absl::Status ServeFeed(const CallContext& context, ServerStream& stream);

  Router routes_;
  // These two change only while no call is in the agent.
  std::unique_ptr<Agent> agent_;
  Router agent_routes_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool held_ = false;
  int calls_ = 0;
  std::set<FeedRelay*> feeds_;
};

}  // namespace sepset
