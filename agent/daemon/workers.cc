#include "agent/daemon/workers.h"

#include <algorithm>
#include <utility>

#include "common/base/clock.h"

namespace sepset {
namespace {

constexpr absl::Duration kMaintenancePeriod = absl::Seconds(1);

// The transport notices a neighbour that is gone, so this only ends a call that is stuck for some
// other reason. It grows, so that a large belief on a slow link gets through in the end.
class GrowingTimeout {
 public:
  // Calls work(deadline). An exception becomes a status, since it would end the thread for good.
  template <typename Work>
  absl::Status Run(Work work) try {
    const absl::Time start = SteadyNow();
    absl::Status status = work(start + timeout_);
    // Each of the two phases of a communication gets half of the timeout, so work that took over a
    // third of it may have run out of time, or come close.
    if (SteadyNow() - start > timeout_ / 3) timeout_ = std::min(timeout_ * 4, absl::Hours(48));
    return status;
  } catch (const std::exception& exception) {
    return Internal("failed unexpectedly: {}", exception.what());
  }

 private:
  absl::Duration timeout_ = absl::Minutes(10);
};

}  // namespace

Workers::Workers(const AgentConfig& config, const Log* log,
                 std::function<void(const std::string&)> report)
    : report_(std::move(report)), evidence_log_(log) {
  if (config.events.empty()) return;
  for (const auto& [name, neighbour] : config.neighbours) due_.try_emplace(name);
}

void Workers::OnDue(std::string_view neighbour) {
  if (const auto due = due_.find(neighbour); due != due_.end()) due->second.Notify();
}

void Workers::Start(Agent& agent) {
  const auto spawn = [this](auto work) {
    threads_.push_back(std::async(std::launch::async, work));
  };
  threads_.clear();
  changes_.Reopen();
  for (auto& entry : due_) {
    entry.second.Reopen();
    spawn([this, &agent, &entry] { SendUntilStopped(agent, entry.first, entry.second); });
  }
  spawn([this, &agent] { PublishUntilStopped(agent); });
  spawn([this, &agent] { MaintainUntilStopped(agent); });
}

void Workers::RequestStop() {
  changes_.Close();
  for (auto& [neighbour, due] : due_) due.Close();
}

bool Workers::AwaitStop(absl::Time deadline) {
  for (const std::future<void>& thread : threads_) {
    if (deadline == absl::InfiniteFuture()) {
      thread.wait();
    } else if (thread.wait_for(absl::ToChronoNanoseconds(deadline - SteadyNow())) !=
               std::future_status::ready) {
      return false;
    }
  }
  return true;
}

void Workers::PublishUntilStopped(Agent& agent) {
  GrowingTimeout timeout;
  for (uint64_t seen = 0; !changes_.closed();) {
    changes_.Wait(seen, absl::InfiniteFuture());
    seen = changes_.count();
    // If this fails, the next round of maintenance tries again and reports the failure.
    timeout.Run([&](absl::Time deadline) { return agent.PushAndSave(deadline); }).IgnoreError();
  }
}

void Workers::MaintainUntilStopped(Agent& agent) {
  GrowingTimeout timeout;
  while (!changes_.closed()) {
    const absl::Status status = timeout.Run([&](absl::Time deadline) {
      evidence_log_.Update(agent.Status());
      return agent.Maintain(deadline);
    });
    if (changes_.closed()) return;
    report_(MessageOf(status));
    changes_.Sleep(kMaintenancePeriod);
  }
}

void Workers::SendUntilStopped(Agent& agent, const std::string& neighbour, const Changes& due) {
  GrowingTimeout timeout;
  while (!due.closed()) {
    const uint64_t seen = due.count();
    absl::Time next;
    const absl::Status status = timeout.Run([&](absl::Time deadline) {
      next = agent.Send(neighbour, deadline);
      return absl::OkStatus();
    });
    if (status.ok()) {
      due.Wait(seen, next);
    } else {
      report_(MessageOf(status));
      due.Sleep(kMaintenancePeriod);
    }
  }
}

}  // namespace sepset
