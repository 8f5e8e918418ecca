#include "coordinator/fleet/in_process_fleet.h"

#include <oneapi/tbb/parallel_for.h>

#include <utility>

#include "agent/agent.h"
#include "common/model/read_model.h"
#include "common/rpc/memory_transport.h"

namespace sepset {
namespace {

// Lets the agents build their junction trees side by side, as daemons would.
class ParallelTransport : public MemoryTransport {
 public:
  using MemoryTransport::MemoryTransport;

  void CallAll(std::span<Call> calls, absl::Time deadline) override {
    if (calls.size() == 1) return MemoryTransport::CallAll(calls, deadline);
    tbb::parallel_for(size_t{0}, calls.size(),
                      [&](size_t i) { MemoryTransport::CallAll(calls.subspan(i, 1), deadline); });
  }
};

class InProcessFleet : public Fleet {
 public:
  InProcessFleet(Topology system, const Options& options)
      : Fleet(std::move(system), options.timeout),
        members_(size()),
        control_(parallel_, options.stop) {}

  absl::Status Load(const Options& options, std::map<std::string, Model>& models) {
    std::vector<Policy> policies = LocalPolicies(system());
    std::vector<absl::Status> failures(size());
    tbb::parallel_for(0, size(), [&](int agent) {
      const auto given = models.find(name(agent));
      absl::StatusOr<Model> model = given == models.end() ? ReadModel(system().agents[agent].model)
                                                          : std::move(given->second);
      failures[agent] = model.ok()
                            ? Start(agent, *std::move(model), std::move(policies[agent]), options)
                            : model.status();
      if (size() > 1) failures[agent] = WithContext(name(agent), failures[agent]);
    });
    for (int agent = 0; agent < size(); ++agent) directory_[name(agent)] = &members_[agent].router;
    std::erase(failures, absl::OkStatus());
    return Combine(failures);
  }

  const Model* model(int agent) const override { return &members_[agent].agent->model(); }
  Transport& control() const override { return control_; }
  Transport* owner() const override { return &owner_; }

 private:
  struct Member {
    std::unique_ptr<MemoryTransport> peers;
    std::unique_ptr<Agent> agent;
    Router router;
  };

  absl::Status Start(int agent, Model model, Policy policy, const Options& options) {
    Member& member = members_[agent];
    member.peers = std::make_unique<MemoryTransport>(&directory_,
                                                     Caller{Caller::Role::kNeighbour, name(agent)});
    if (size() == 1 && options.adapt_lone_model) options.adapt_lone_model(name(agent), model);
    SEPSET_ASSIGN_OR_RETURN(
        member.agent,
        Agent::Create(std::move(model), {name(agent), std::move(policy), member.peers.get()}));
    member.agent->AddRoutes(member.router);
    return absl::OkStatus();
  }

  Directory directory_;
  std::vector<Member> members_;
  mutable ParallelTransport parallel_{&directory_, {Caller::Role::kCoordinator}};
  mutable StoppableTransport control_;
  // Batches run side by side, so the calls within one need not.
  mutable MemoryTransport owner_{&directory_, {Caller::Role::kOwner}};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Fleet>> StartInProcess(Topology system,
                                                      const Fleet::Options& options,
                                                      std::map<std::string, Model> models) {
  auto fleet = std::make_unique<InProcessFleet>(std::move(system), options);
  SEPSET_RETURN_IF_ERROR(fleet->Load(options, models));
  return fleet;
}

}  // namespace sepset
