// How one party calls others: over gRPC, or in memory.
#pragma once

#include <absl/time/time.h>

#include <span>
#include <stop_token>
#include <string_view>

#include "common/base/status.h"

namespace google::protobuf {
class Message;
}

namespace sepset {

using Message = google::protobuf::Message;

// One unary call. The method is the one that takes the request's type.
struct Call {
  std::string_view agent;
  const Message* request = nullptr;
  Message* response = nullptr;
  // kUnavailable or kDeadlineExceeded, with a message that names the agent, if it was not reached.
  absl::Status status;
  // Asks an agent in this process to give up the work that the call starts.
  std::stop_token stop;
};

// Thread-safe.
class Transport {
 public:
  virtual ~Transport() = default;

  // Makes the calls, at the same time where that helps, and returns when each has its status.
  // `deadline` is a steady time: see SteadyNow.
  virtual void CallAll(std::span<Call> calls, absl::Time deadline) = 0;

  absl::Status CallOne(std::string_view agent, const Message& request, Message* response,
                       absl::Time deadline) {
    Call call{agent, &request, response};
    CallAll({&call, 1}, deadline);
    return call.status;
  }
};

}  // namespace sepset
