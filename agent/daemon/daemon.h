// An agent with its sockets, its store and its thread.
#pragma once

#include <absl/time/time.h>

#include <memory>

#include "agent/daemon/config.h"

namespace sepset {

class Daemon {
 public:
  // Reads the certificates, the model and the store. The process may end at any point in this.
  static absl::StatusOr<std::unique_ptr<Daemon>> Create(const AgentConfig& config);
  // Stops, however long that takes.
  virtual ~Daemon() = default;

  // Returns once every listener is up.
  virtual absl::Status Start() = 0;

  // Stops listening, ends the calls in flight, and stores the beliefs heard. Gives up on a
  // computation that outlasts `patience`; nothing acknowledged is lost if the process exits all the
  // same.
  virtual void Stop(absl::Duration patience) = 0;
};

}  // namespace sepset
