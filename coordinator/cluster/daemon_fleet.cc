#include "coordinator/cluster/daemon_fleet.h"

#include <absl/algorithm/container.h>

#include <iterator>
#include <optional>
#include <utility>

#include "common/grpc/grpc_transport.h"
#include "coordinator/cluster/local_cluster.h"
#include "coordinator/fleet/in_process_fleet.h"

namespace sepset {
namespace {

class DaemonFleet : public Fleet {
 public:
  DaemonFleet(Topology system, absl::Duration timeout) : Fleet(std::move(system), timeout) {}

  absl::Status Own(std::unique_ptr<LocalCluster> cluster) {
    cluster_ = std::move(cluster);
    SEPSET_ASSIGN_OR_RETURN(
        owner_, GrpcTransport::Create({Caller::Role::kOwner}, cluster_->owner_endpoints(), {}));
    return Connect(cluster_->control_endpoints(), {});
  }

  absl::Status ConnectToVendors(const Options& options) {
    Endpoints endpoints;
    std::optional<Identity> identity;
    for (const Topology::Agent& agent : system().agents) {
      Endpoint& endpoint = endpoints[agent.name] = {agent.address};
      for (const std::filesystem::path& file : agent.certificates) {
        SEPSET_ASSIGN_OR_RETURN(const std::vector<std::string> pems, LoadCertificates(file));
        absl::c_copy(pems, std::back_inserter(endpoint.certificate_pems));
      }
      if (agent.certificates.empty() || identity) continue;
      if (!std::filesystem::exists(options.key)) {
        return NotFound(
            "agents on TCP need the coordinator's key, and there is no {}; it is sought beside the "
            "system file unless --key names it, and `sepset init` writes a first one",
            options.key.string());
      }
      SEPSET_ASSIGN_OR_RETURN(identity, LoadIdentity(options.key, options.certificate));
    }
    return Connect(endpoints, identity);
  }

  Transport& control() const override { return *control_; }
  Transport* owner() const override { return owner_.get(); }

 private:
  absl::Status Connect(const Endpoints& endpoints, const std::optional<Identity>& identity) {
    SEPSET_ASSIGN_OR_RETURN(
        control_, GrpcTransport::Create({Caller::Role::kCoordinator}, endpoints, identity));
    return absl::OkStatus();
  }

  std::unique_ptr<LocalCluster> cluster_;
  std::unique_ptr<GrpcTransport> control_;
  std::unique_ptr<GrpcTransport> owner_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Fleet>> StartFleet(Topology system, const Fleet::Options& options) {
  if (!system.local()) {
    if (!options.in_process) return AttachFleet(std::move(system), options);
    return InvalidArgument("--in-process needs the agents' models, and {} gives their addresses",
                           options.file.string());
  }
  if (options.in_process || system.agents.front().model == options.file) {
    return StartInProcess(std::move(system), options);
  }
  SEPSET_ASSIGN_OR_RETURN(auto cluster, LocalCluster::Start(system, options.threads));
  auto fleet = std::make_unique<DaemonFleet>(std::move(system), options.timeout);
  SEPSET_RETURN_IF_ERROR(fleet->Own(std::move(cluster)));
  return fleet;
}

absl::StatusOr<std::unique_ptr<Fleet>> AttachFleet(Topology system, const Fleet::Options& options) {
  auto fleet = std::make_unique<DaemonFleet>(std::move(system), options.timeout);
  if (fleet->system().local()) {
    SEPSET_ASSIGN_OR_RETURN(auto cluster, LocalCluster::Attach(fleet->system(), options.file));
    if (options.must_be_current) {
      SEPSET_RETURN_IF_ERROR(cluster->CheckCurrent(fleet->system(), options.file));
    }
    SEPSET_RETURN_IF_ERROR(fleet->Own(std::move(cluster)));
  } else {
    SEPSET_RETURN_IF_ERROR(fleet->ConnectToVendors(options));
  }
  return fleet;
}

}  // namespace sepset
