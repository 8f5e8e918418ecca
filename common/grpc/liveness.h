// Tells a slow agent, or a slow link, from one that is frozen or cut off. Private to this folder.
#pragma once

#include <absl/time/time.h>

#include <memory>

#include "common/grpc/call_queue.h"
#include "common/grpc/dialler.h"

namespace sepset {

// Probes a connection with health checks while calls wait on it. A probe, like a keepalive ping,
// queues behind a large message, so while one is in transit the agent is probed on a second
// connection too. At other times only the first counts, since it may be cut while a new
// connection would work.
class Liveness {
 public:
  static constexpr absl::Duration kTick = absl::Milliseconds(250);

  // `queue` must outlive this.
  Liveness(CallQueue* queue, std::shared_ptr<Dialler> dialler,
           std::shared_ptr<grpc::Channel> channel);
  ~Liveness();

  // To be called every kTick, after polling the queue. False once the agent has been silent for too
  // long. Time is counted in ticks, so a pause of this process is not blamed on the agent.
  bool Tick(bool large_message_in_transit);
  void NoteAnswer() { silent_ticks_ = 0; }

 private:
  struct Probe;

  std::shared_ptr<Probe> Send(std::shared_ptr<grpc::Channel> channel);

  CallQueue* const queue_;
  const std::shared_ptr<Dialler> dialler_;
  const std::shared_ptr<grpc::Channel> channel_;
  std::shared_ptr<grpc::Channel> second_channel_;
  std::shared_ptr<Probe> probe_;
  std::shared_ptr<Probe> second_probe_;
  int silent_ticks_ = 0;
};

}  // namespace sepset
