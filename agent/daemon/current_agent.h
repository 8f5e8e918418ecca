// Passes calls to the agent in use, and holds them back while that is replaced.
#pragma once

#include <memory>
#include <set>

#include "agent/agent.h"
#include "agent/daemon/feed_relay.h"
#include "common/base/mutex.h"
#include "common/rpc/router.h"

namespace sepset {

// The routes are thread-safe. The rest is for one thread.
class CurrentAgent {
 public:
  explicit CurrentAgent(std::unique_ptr<Agent> agent);

  // The agent's routes. They stay valid when the agent is replaced, and keep their call history.
  const Router& routes() const { return routes_; }
  Agent& agent() const { return *agent_; }

  // Makes new calls and open feeds wait until ReleaseCalls. True once no call is left in the agent,
  // and false if some still are at `deadline`. May be called again, to wait longer.
  bool HoldCalls(absl::Time deadline);
  // Only after HoldCalls has returned true.
  void Replace(std::unique_ptr<Agent> agent);
  void ReleaseCalls();

 private:
  // Waits until calls are not held, then runs `call`. If `feed` is not null, HoldCalls interrupts
  // it for as long as `call` runs.
  template <typename Function>
  absl::Status WithAgent(absl::Time deadline, FeedRelay* feed, Function call);
  absl::Status ServeFeed(const CallContext& context, ServerStream& stream);

  Router routes_;
  // These two change only while no call is in the agent.
  std::unique_ptr<Agent> agent_;
  Router agent_routes_;

  Mutex mutex_;
  CondVar changed_;
  bool held_ ABSL_GUARDED_BY(mutex_) = false;
  int calls_ ABSL_GUARDED_BY(mutex_) = 0;
  std::set<FeedRelay*> feeds_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sepset
