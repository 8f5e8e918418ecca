#include "common/grpc/watchdog.h"

#include <algorithm>
#include <utility>

namespace sepset {
namespace {

// Less than this crosses even a link of 32 kbit/s in about a second.
constexpr size_t kLargeRequestBytes = 4 << 10;

void CancelFor(Watchdog::Cause cause, Watchdog::Entry& entry) {
  Watchdog::Cause none = Watchdog::Cause::kNone;
  if (entry.cause.compare_exchange_strong(none, cause)) entry.rpc->context.TryCancel();
}

}  // namespace

// A response's size is not known until all of it has arrived. A small one arrives all at once, so
// one that has begun and is still awaited counts as large.
bool Watchdog::Entry::HasLargeMessageInTransit() const {
  return request_bytes >= kLargeRequestBytes || rpc->response_begun;
}

Watchdog::Watchdog() : thread_([this] { Run(); }) {}

Watchdog::~Watchdog() {
  {
    const MutexLock lock(mutex_);
    closing_ = true;
  }
  changed_.NotifyOne();
  thread_.join();
}

void Watchdog::Add(Entry* entry) {
  const MutexLock lock(mutex_);
  entries_.insert(entry);
  if (shut_down_) CancelFor(Cause::kShutdown, *entry);
  StartTicking();
  WakeBy(entry->deadline);
}

void Watchdog::Remove(Entry* entry, bool answered) {
  const MutexLock lock(mutex_);
  entries_.erase(entry);
  const auto connection = connections_.find(entry->rpc->channel.get());
  if (answered && connection != connections_.end()) connection->second->NoteAnswer();
}

void Watchdog::CancelAt(absl::Time time, std::shared_ptr<grpc::Alarm> alarm) {
  const MutexLock lock(mutex_);
  alarms_.emplace(time, std::move(alarm));
  WakeBy(time);
}

void Watchdog::Adopt(std::unique_ptr<CallQueue> queue) {
  const MutexLock lock(mutex_);
  adopted_.push_back(std::move(queue));
  StartTicking();
}

void Watchdog::CheckNow() {
  const MutexLock lock(mutex_);
  WakeBy(CancelWhatIsDue());
}

void Watchdog::set_shut_down(bool shut_down) {
  const MutexLock lock(mutex_);
  shut_down_ = shut_down;
  if (!shut_down) return;
  for (Entry* entry : entries_) CancelFor(Cause::kShutdown, *entry);
}

void Watchdog::Run() {
  const MutexLock lock(mutex_);
  while (!closing_) {
    if (SteadyNow() >= next_tick_) {
      std::vector<std::unique_ptr<CallQueue>> adopted = std::exchange(adopted_, {});
      mutex_.Unlock();
      probes_.Poll();
      for (const std::unique_ptr<CallQueue>& queue : adopted) queue->Poll();
      mutex_.Lock();
      for (std::unique_ptr<CallQueue>& queue : adopted) {
        if (queue->busy()) adopted_.push_back(std::move(queue));
      }
      CheckLiveness();
      const bool idle = entries_.empty() && adopted_.empty() && !probes_.busy();
      next_tick_ = idle ? absl::InfiniteFuture() : SteadyNow() + Liveness::kTick;
    }
    const absl::Time planned = next_wake_ = std::min(next_tick_, CancelWhatIsDue());
    while (!closing_ && next_wake_ == planned && changed_.WaitUntil(mutex_, planned)) {
    }
  }
}

// The thread is notified only if it would wake too late, so many short calls wake it only once a
// tick.
void Watchdog::WakeBy(absl::Time time) {
  if (time >= next_wake_) return;
  next_wake_ = time;
  changed_.NotifyOne();
}

void Watchdog::StartTicking() {
  if (next_tick_ != absl::InfiniteFuture()) return;
  next_tick_ = SteadyNow() + Liveness::kTick;
  WakeBy(next_tick_);
}

void Watchdog::CheckLiveness() {
  absl::flat_hash_map<const grpc::Channel*, std::vector<Entry*>> waiting;
  for (Entry* entry : entries_) waiting[entry->rpc->channel.get()].push_back(entry);
  absl::erase_if(connections_, [&](const auto& each) { return !waiting.contains(each.first); });
  for (const auto& [channel, entries] : waiting) {
    std::unique_ptr<Liveness>& liveness = connections_[channel];
    const Entry& any = *entries.front();
    if (!liveness) liveness = std::make_unique<Liveness>(&probes_, any.dialler, any.rpc->channel);
    if (liveness->Tick(std::ranges::any_of(entries, &Entry::HasLargeMessageInTransit))) continue;
    for (Entry* entry : entries) CancelFor(Cause::kSilence, *entry);
  }
}

absl::Time Watchdog::CancelWhatIsDue() {
  const absl::Time now = SteadyNow();
  while (!alarms_.empty() && alarms_.begin()->first <= now) {
    alarms_.extract(alarms_.begin()).mapped()->Cancel();
  }
  absl::Time next = alarms_.empty() ? absl::InfiniteFuture() : alarms_.begin()->first;
  for (Entry* entry : entries_) {
    if (entry->deadline <= now) {
      CancelFor(Cause::kDeadline, *entry);
    } else if (entry->dialler->retired()) {
      CancelFor(Cause::kDiallerRetired, *entry);
    } else {
      next = std::min(next, entry->deadline);
    }
  }
  return next;
}

}  // namespace sepset
