// A stream of readings. One thread reads while another stores, so each flush to the disk takes all
// that arrived during the last.
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "agent/services/services.h"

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
      const std::lock_guard lock(mutex_);
      finished_ = true;
    }
    changed_.notify_all();
    storing.join();
    return failure_.ok() ? status : failure_;
  }

 private:
  absl::Status ReadAll() {
    uint64_t number = 0;
    for (v1::FeedRequest request; stream_.Read(&request);) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return waiting_.size() < kMaxWaiting || !failure_.ok(); });
      if (!failure_.ok()) break;
      for (const v1::Observation& observation : request.readings()) {
        ++number;
        absl::StatusOr<EvidenceStore::Entry> reading =
            agent_.evidence().ResolveReading(observation);
        if (!reading.ok()) return WithContext(fmt::format("reading {}", number), reading.status());
        waiting_.push_back(*std::move(reading));
      }
      changed_.notify_all();
    }
    return absl::OkStatus();
  }

  void StoreAll() {
    v1::FeedResponse progress;
    std::unique_lock lock(mutex_);
    while (failure_.ok()) {
      changed_.wait(lock, [&] { return finished_ || !waiting_.empty(); });
      if (waiting_.empty()) return;
      std::vector<EvidenceStore::Entry> readings = std::exchange(waiting_, {});
      lock.unlock();
      changed_.notify_all();
      const size_t count = readings.size();
      const absl::Status status = agent_.evidence().Enter(std::move(readings));
      if (status.ok()) agent_.NotifyChange();
      progress.set_stored(progress.stored() + (status.ok() ? count : 0));
      // The call cannot end while the other thread waits for a reading, which may be long in
      // coming.
      progress.set_failure(MessageOf(status));
      stream_.Write(progress);
      lock.lock();
      failure_ = status;
    }
    changed_.notify_all();
  }

  AgentState& agent_;
  ServerStream& stream_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<EvidenceStore::Entry> waiting_;
  bool finished_ = false;
  absl::Status failure_;
};

}  // namespace

void AddFeed(AgentState& agent, Router& router) {
  router.AddStream<v1::FeedRequest>([&agent](const CallContext&, ServerStream& stream) {
    return FeedCall(agent, stream).Serve();
  });
}

}  // namespace sepset
