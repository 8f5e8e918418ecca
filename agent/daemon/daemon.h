// An agent with its sockets, its store and its threads.
#pragma once

#include <absl/time/time.h>

#include <memory>

#include "agent/config/config.h"

namespace sepset {

// For one thread.
class Daemon {
 public:
  // Reads the certificates, the model and the store. It is safe for the process to be killed
  // meanwhile.
  static absl::StatusOr<std::unique_ptr<Daemon>> Create(const AgentConfig& config);
  // Stops the daemon, and waits for any computation to end.
  virtual ~Daemon() = default;

  // Returns once every listener is up.
  virtual absl::Status Start() = 0;

  // Applies `config`, the result of reading the file again, and the files that it names. If any of
  // that is bad, it logs the refusal and goes on as it was. Evidence, the compilation and open
  // streams are kept.
  virtual void Reload(const absl::StatusOr<AgentConfig>& config) = 0;

  // Stops listening, ends the calls in flight, and stores the beliefs received. Gives up on a
  // computation that outlasts `timeout`; nothing acknowledged is lost if the process exits all the
  // same.
  virtual void Stop(absl::Duration timeout) = 0;
};

}  // namespace sepset
