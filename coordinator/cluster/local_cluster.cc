#include "coordinator/cluster/local_cluster.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "common/base/file.h"
#include "common/grpc/unix_socket.h"
#include "common/topology/cluster_folder.h"
#include "coordinator/cluster/agent_configs.h"
#include "coordinator/cluster/launch.h"
#include "coordinator/cluster/other_clusters.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

absl::Status ChangedError(const std::string& agent, const fs::path& system_path) {
  return FailedPrecondition(
      "the model, the links or the settings of {} have changed since it was started; run "
      "`sepset up {}` again, which keeps the evidence",
      agent, system_path.string());
}

absl::Status NotRunningError(const fs::path& folder, const fs::path& system_path) {
  for (const OtherCluster& other : ClustersOfSameFile(folder, system_path)) {
    if (other.kind != OtherCluster::Kind::kOtherRuntimeFolder) continue;
    return FailedPrecondition("{}", other.description);
  }
  return FailedPrecondition("the agents of {0} are not running; run `sepset up {0}`",
                            system_path.string());
}

}  // namespace

LocalCluster::LocalCluster(const Topology& system, fs::path folder) : folder_(std::move(folder)) {
  for (const Topology::Agent& agent : system.agents) {
    control_endpoints_[agent.name] = {AddressIn(folder_, agent.name, kControlSocket)};
    owner_endpoints_[agent.name] = {AddressIn(folder_, agent.name, kOwnerSocket)};
  }
}

LocalCluster::~LocalCluster() = default;

absl::StatusOr<std::unique_ptr<LocalCluster>> LocalCluster::Start(const Topology& system,
                                                                  int threads) {
  SEPSET_RETURN_IF_ERROR(CheckLocal(system));
  std::string folder = RuntimeFolder() / "sepset-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return FileError("create", folder);
  std::unique_ptr<LocalCluster> cluster(new LocalCluster(system, folder));
  SEPSET_ASSIGN_OR_RETURN(cluster->supervisor_, Launch(TemporaryConfigs(system, folder, threads),
                                                       folder, {.folder = folder}));
  return cluster;
}

absl::StatusOr<std::unique_ptr<LocalCluster>> LocalCluster::Attach(const Topology& system,
                                                                   const fs::path& system_path) {
  SEPSET_ASSIGN_OR_RETURN(const fs::path folder, ClusterFolder(system_path));
  if (std::ranges::none_of(system.agents, [&](const Topology::Agent& agent) {
        return ConnectUnix(SocketIn(folder, agent.name, kControlSocket)).ok();
      })) {
    return NotRunningError(folder, system_path);
  }
  for (const Topology::Agent& agent : system.agents) {
    std::error_code ignored;
    if (!fs::exists(ConfigIn(folder, agent.name), ignored))
      return ChangedError(agent.name, system_path);
  }
  return std::unique_ptr<LocalCluster>(new LocalCluster(system, folder));
}

absl::Status LocalCluster::CheckCurrent(const Topology& system, const fs::path& system_path) const {
  ConfigFiles started = ReadConfigs(folder_);
  const int threads = started[system.agents.front().name].threads;
  for (const auto& [name, config] : PersistentConfigs(system, folder_, threads, started)) {
    if (started[name].text != config.text) return ChangedError(name, system_path);
  }
  return absl::OkStatus();
}

}  // namespace sepset
