// Runs one `sepset-agent` process for each agent of a local system, on Unix sockets in a private
// folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "common/base/status.h"
#include "common/rpc/grpc_transport.h"
#include "common/topology/system.h"

namespace sepset {

class Warden;

class LocalCluster {
 public:
  // For each agent. Zero leaves the choice to the agent.
  struct Options {
    int threads = 0;
    int64_t memory = 0;  // In bytes.
    // Empty means the `sepset-agent` beside the running executable.
    std::filesystem::path program;
  };

  // Starts agents that store nothing, and returns once all are listening. They and their folder go
  // with the result, or with this process, however it ends.
  static absl::StatusOr<std::unique_ptr<LocalCluster>> Start(const System& system,
                                                             const Options& options);

  // Starts agents that outlive this process, and keep their stores and logs in ClusterFolder.
  // Any that are running already are left alone, and any that have died resume from their stores.
  static absl::StatusOr<std::unique_ptr<LocalCluster>> Up(const System& system,
                                                          const std::filesystem::path& system_path,
                                                          const Options& options);

  // The agents that Up started. kFailedPrecondition if none is running.
  static absl::StatusOr<std::unique_ptr<LocalCluster>> Attach(
      const System& system, const std::filesystem::path& system_path);

  // Stops the agents that Up started, removes their folder, and returns how many were running.
  static absl::StatusOr<int> Down(const std::filesystem::path& system_path);

  ~LocalCluster();

  const Endpoints& control_endpoints() const { return control_endpoints_; }
  const Endpoints& owner_endpoints() const { return owner_endpoints_; }
  const std::filesystem::path& folder() const { return folder_; }

 private:
  LocalCluster(const System& system, std::filesystem::path folder);

  std::filesystem::path folder_;
  Endpoints control_endpoints_;
  Endpoints owner_endpoints_;
  std::unique_ptr<Warden> warden_;  // Of throwaway agents.
};

}  // namespace sepset
