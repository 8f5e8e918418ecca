// Runs one `sepset-agent` process for each agent of a local system, on Unix sockets in a private
// folder.
#pragma once

#include <filesystem>
#include <memory>

#include "common/base/status.h"
#include "common/grpc/grpc_transport.h"
#include "common/topology/system.h"

namespace sepset {

class Supervisor;

class LocalCluster {
 public:
  // Starts agents that store nothing, and returns once all are listening. They are stopped, and
  // their folder is removed, when the result is destroyed or this process ends in any way.
  // `threads` is for each agent, and 0 means every core.
  static absl::StatusOr<std::unique_ptr<LocalCluster>> Start(const Topology& system, int threads);

  // Finds the agents that StartCluster started. kFailedPrecondition if none is running.
  static absl::StatusOr<std::unique_ptr<LocalCluster>> Attach(
      const Topology& system, const std::filesystem::path& system_path);

  ~LocalCluster();

  // Fails if an agent's model, links or settings have changed since it was started.
  absl::Status CheckCurrent(const Topology& system, const std::filesystem::path& system_path) const;

  const Endpoints& control_endpoints() const { return control_endpoints_; }
  const Endpoints& owner_endpoints() const { return owner_endpoints_; }

 private:
  LocalCluster(const Topology& system, std::filesystem::path folder);

  std::filesystem::path folder_;
  Endpoints control_endpoints_;
  Endpoints owner_endpoints_;
  std::unique_ptr<Supervisor> supervisor_;  // Null if the cluster was attached to.
};

}  // namespace sepset
