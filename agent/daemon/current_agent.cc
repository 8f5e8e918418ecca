#include "agent/daemon/current_agent.h"

#include <absl/cleanup/cleanup.h>

#include <utility>

namespace sepset {

template <typename Function>
absl::Status CurrentAgent::WithAgent(absl::Time deadline, FeedRelay* feed, Function call) {
  {
    const MutexLock lock(mutex_);
    while (held_) {
      if (!changed_.WaitUntil(mutex_, deadline)) {
        return absl::DeadlineExceededError("an agent is reloading its config; try again");
      }
    }
    if (feed != nullptr) feeds_.insert(feed);
    ++calls_;
  }
  const absl::Cleanup leave = [&] {
    const MutexLock lock(mutex_);
    feeds_.erase(feed);
    if (--calls_ == 0 && held_) changed_.NotifyAll();
  };
  return call();
}

CurrentAgent::CurrentAgent(std::unique_ptr<Agent> agent) {
  Replace(std::move(agent));
  const auto forward = [this](CallContext context, const Message& request, Message* response) {
    context.call_id = 0;  // `routes_` has dealt with repeats.
    return WithAgent(context.deadline, nullptr,
                     [&] { return agent_routes_.Dispatch(context, request, response); });
  };
  for (const auto& [request, route] : agent_routes_.routes()) {
    if (route.unary) routes_.Add(request, {.unary = forward});
  }
  routes_.AddStream<v1::FeedRequest>(std::bind_front(&CurrentAgent::ServeFeed, this));
}

bool CurrentAgent::HoldCalls(absl::Time deadline) {
  const MutexLock lock(mutex_);
  held_ = true;
  for (FeedRelay* feed : feeds_) feed->Interrupt();
  while (calls_ > 0) {
    if (!changed_.WaitUntil(mutex_, deadline)) return false;
  }
  return true;
}

void CurrentAgent::Replace(std::unique_ptr<Agent> agent) {
  agent_routes_ = Router();
  agent_ = std::move(agent);
  agent_->AddRoutes(agent_routes_);
}

void CurrentAgent::ReleaseCalls() {
  const MutexLock lock(mutex_);
  held_ = false;
  changed_.NotifyAll();
}

absl::Status CurrentAgent::ServeFeed(const CallContext& context, ServerStream& stream) {
  FeedRelay relay(&stream);
  absl::Status status;
  do {
    status = WithAgent(context.deadline, &relay, [&] {
      return agent_routes_.routes().at(v1::FeedRequest::descriptor()).stream(context, relay);
    });
  } while (status.ok() && relay.Resume());
  const uint64_t earlier = relay.stored_by_earlier_handlers();
  if (status.ok() || earlier == 0) return status;
  // Each agent numbers its readings from 1.
  return WithContext(fmt::format("counting from the reload that followed reading {}", earlier),
                     status);
}

}  // namespace sepset
