// Carries an open Owner.Feed over from one agent to its replacement.
#pragma once

#include <cstdint>
#include <thread>

#include "common/base/mutex.h"
#include "common/rpc/router.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// A read from the client cannot be abandoned, so it is made on a thread of the relay's own. The
// handler's read can then end early, and the next handler gets the request that was on its way.
class FeedRelay : public ServerStream {
 public:
  explicit FeedRelay(ServerStream* client);
  // Waits for a read from the client that is under way.
  ~FeedRelay() override;

  bool Read(Message* request) override;
  // Adds the readings that earlier handlers stored to the count.
  bool Write(const Message& response) override;
  bool cancelled() const override { return client_->cancelled(); }

  // Makes the handler see the end of the stream. Any thread may call it.
  void Interrupt();
  // To be called when a handler has returned. True if another should take over the stream.
  bool Resume();

  uint64_t stored_by_earlier_handlers() const { return stored_earlier_; }

 private:
  enum class State { kIdle, kReading, kReady, kEnded };

  void ReadFromClient();

  ServerStream* const client_;
  uint64_t stored_ = 0;
  uint64_t stored_earlier_ = 0;

  Mutex mutex_;
  CondVar changed_;
  State state_ ABSL_GUARDED_BY(mutex_) = State::kIdle;
  v1::FeedRequest request_ ABSL_GUARDED_BY(mutex_);  // Read, and not yet given to a handler.
  bool interrupted_ ABSL_GUARDED_BY(mutex_) = false;
  bool ended_early_ ABSL_GUARDED_BY(mutex_) = false;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace sepset
