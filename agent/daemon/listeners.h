// A daemon's gRPC listeners, kept in line with its configuration.
#pragma once

#include <array>
#include <functional>
#include <future>
#include <memory>
#include <vector>

#include "agent/config/config.h"
#include "agent/daemon/credentials.h"
#include "agent/daemon/log.h"
#include "common/grpc/grpc_server.h"

namespace sepset {

// For one thread.
class Listeners {
 public:
  using OnFinished = std::function<void(const GrpcServer::FinishedCall&)>;

  // `router` and `log` must outlive the listeners.
  Listeners(const Router* router, const Log* log, OnFinished on_finished);

  // Starts, moves or stops listeners as needed, and lets the calls under way go on unless their
  // caller is no longer pinned. After a failure some may be missing, until the next call.
  absl::Status Apply(const AgentConfig& config, const Credentials& credentials);

  // Shuts them down in parallel, so that a busy one cannot keep another from removing its socket.
  std::vector<std::future<void>> Shutdown(absl::Duration grace);

 private:
  struct Listener {
    GrpcServer::Options options;  // What `server` was started with.
    std::unique_ptr<GrpcServer> server;
    // Servers that had an earlier address or key. They only finish the calls that they have.
    std::vector<std::unique_ptr<GrpcServer>> former;
  };

  absl::Status Start(Listener& listener, const GrpcServer::Options& options);

  const Router* const router_;
  const Log* const log_;
  const OnFinished on_finished_;
  std::array<Listener, 3> listeners_;
};

}  // namespace sepset
