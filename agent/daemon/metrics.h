// Prometheus metrics. They are served without authentication, so they hold only what neighbours or
// the coordinator are told anyway: nothing of the model, and nothing of the owner's calls.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/grpc/grpc_server.h"
#include "sepset/v1/control.pb.h"

namespace sepset {

// Thread-safe.
class Metrics {
 public:
  // `status` is called for each scrape.
  explicit Metrics(std::function<v1::GetStatusResponse()> status);
  ~Metrics();

  // Serves http://ADDRESS/metrics until it is destroyed.
  absl::Status Listen(const std::string& address);

  void CountServed(const GrpcServer::FinishedCall& call);
  void CountSent(std::string_view neighbour, const Message& message);

 private:
  struct Families;
  struct Listener;

  std::shared_ptr<Families> families_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace sepset
