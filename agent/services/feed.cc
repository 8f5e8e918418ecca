// A stream of readings. One thread reads while another stores, so each flush to the disk takes all
// that arrived during the last.
#include <thread>
#include <utility>
#include <vector>

#include "agent/services/services.h"
#include "common/base/mutex.h"

namespace sepset {
namespace {

// Beyond this many waiting, the stream is read no further until the disk has caught up.
constexpr size_t kMaxWaiting = 1 << 16;

class FeedCall {
 public:
  FeedCall(AgentState& agent, ServerStream& stream) : agent_(agent), stream_(stream) {}

  absl::Status Serve() {
    std::jthread storing([this] { StoreAll(); });
    absl::Status status = ReadAll();
    {
      const MutexLock lock(mutex_);
      finished_ = true;
    }
    changed_.NotifyAll();
    storing.join();
    const MutexLock lock(mutex_);
    return failure_.ok() ? status : failure_;
  }

 private:
  using Readings = std::vector<EvidenceStore::Entry>;

  absl::Status ReadAll() {
    uint64_t number = 0;
    for (v1::FeedRequest request; stream_.Read(&request);) {
      const MutexLock lock(mutex_);
      while (waiting_.size() >= kMaxWaiting && failure_.ok()) changed_.Wait(mutex_);
      if (!failure_.ok()) break;
      const size_t before = waiting_.size();
      for (const v1::Observation& observation : request.readings()) {
        ++number;
        const bool has_value = observation.value_case() != v1::Observation::VALUE_NOT_SET;
        auto reading = agent_.evidence().Resolve(observation, request.row() || !has_value);
        if (!reading.ok()) {
          if (request.row()) waiting_.resize(before);
          return WithContext(fmt::format("reading {}", number), reading.status());
        }
        waiting_.push_back(*std::move(reading));
      }
      changed_.NotifyAll();
    }
    return absl::OkStatus();
  }

  // Waits for some readings, and returns none once the stream has ended.
  Readings TakeWaiting() {
    const MutexLock lock(mutex_);
    while (!finished_ && waiting_.empty()) changed_.Wait(mutex_);
    changed_.NotifyAll();
    return std::exchange(waiting_, {});
  }

  void StoreAll() {
    v1::FeedResponse progress;
    absl::Status status;
    while (status.ok()) {
      Readings readings = TakeWaiting();
      const size_t count = readings.size();
      if (count == 0) return;
      status = agent_.evidence().Enter(std::move(readings));
      if (status.ok()) agent_.NotifyChange();
      progress.set_stored(progress.stored() + (status.ok() ? count : 0));
      // A failure is sent as progress, because the call cannot end until the other thread has been
      // given its next reading, which may be long in coming.
      progress.set_failure(MessageOf(status));
      stream_.Write(progress);
    }
    const MutexLock lock(mutex_);
    failure_ = status;
    changed_.NotifyAll();
  }

  AgentState& agent_;
  ServerStream& stream_;

  Mutex mutex_;
  CondVar changed_;
  Readings waiting_ ABSL_GUARDED_BY(mutex_);
  bool finished_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

void AddFeed(AgentState& agent, Router& router) {
  router.AddStream<v1::FeedRequest>([&agent](const CallContext&, ServerStream& stream) {
    return FeedCall(agent, stream).Serve();
  });
}

}  // namespace sepset
