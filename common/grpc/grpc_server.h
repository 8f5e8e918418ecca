// Serves a router's methods on one socket, beside gRPC's health and reflection services.
#pragma once

#include <absl/time/time.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/grpc/identity.h"
#include "common/rpc/router.h"

namespace sepset {

class GrpcServer {
 public:
  struct Pin {
    std::string certificate_pem;
    Caller caller;
  };

  struct FinishedCall {
    std::string_view method;  // Such as "CollectBelief".
    const Caller& caller;
    const absl::Status& status;
    absl::Duration duration;
    const Message* response = nullptr;  // Of a unary call that succeeded.
  };

  struct Options {
    // "unix:PATH", or "HOST:PORT" for mutual TLS. Port 0 takes any that is free.
    std::string address;
    // The roles that this listener accepts. A caller with any other role counts as a stranger.
    // On a Unix socket callers state their role, and one that states none counts as the owner.
    std::vector<Caller::Role> roles;

    // For TLS. A caller is identified by the pin that holds its certificate, and cannot connect
    // without one. A caller may have several pins.
    std::optional<Identity> identity;
    std::vector<Pin> pins;

    // Each call under way has a thread, even while its request is arriving. Further calls, other
    // than health checks and reflection, get kResourceExhausted.
    int max_concurrent_calls = 256;
    // The deadline of a unary call whose caller set none.
    absl::Duration default_timeout = absl::Minutes(10);
    // If set, sees each call as its handler returns, on that handler's thread. A certificate
    // that is refused shows as a stranger's call to "Handshake". Health checks and reflection do
    // not show.
    std::function<void(const FinishedCall&)> on_finished;
  };

  // Returns once it is listening. `router` must be complete, and outlive the server.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(const Router& router, Options options);

  // Shuts down with no grace, unless that has been done.
  virtual ~GrpcServer() = default;

  // The address given, with the port that was taken.
  virtual const std::string& address() const = 0;

  // Replaces these two options, or fails and changes nothing. A caller whose pin is withdrawn gets
  // nothing more, even from a call or a stream that is under way.
  virtual absl::Status Reconfigure(const std::vector<Pin>& pins, int max_concurrent_calls) = 0;

  // Frees the address for another server, and lets the calls under way go on.
  virtual void StopListening() = 0;
  // Whether no call is under way.
  virtual bool idle() const = 0;

  // Stops listening, cancels the calls that outlast `grace`, and removes the socket file. It waits
  // for handlers to return, so first shut down the transports that they call through. Streams count
  // as cancelled from the start.
  virtual void Shutdown(absl::Duration grace) = 0;
};

}  // namespace sepset
