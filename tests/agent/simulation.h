// A whole system in memory, whose messages between agents a test can watch, change, drop or repeat.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/agent.h"
#include "common/rpc/memory_transport.h"
#include "coordinator/fleet/compile.h"
#include "coordinator/fleet/fleet.h"
#include "sepset/system.h"
#include "tests/support/status.h"

namespace sepset::testing {

// A system together with each agent's model.
struct Vendors {
  Topology system;
  std::vector<Model> models;

  void Add(const std::string& name, Model model);
  // Links two agents on every name that both models have.
  void Link(int a, int b);
};

// From words such as "a-b b-c d".
Model BareGraph(const std::string& text);

class Simulation : public Fleet {
 public:
  // Stands in for a call from one agent to another; `deliver` makes the real one.
  using Interceptor = std::function<absl::Status(const std::string& from, const Call& call,
                                                 const std::function<absl::Status()>& deliver)>;

  explicit Simulation(const Vendors& vendors);

  // Starts or restarts an agent. `adjust` may change its options, such as its policy or store.
  void Start(int agent, Model model, const std::function<void(AgentOptions&)>& adjust = {});
  Agent& agent(int index) const { return *members_[index].agent; }

  Transport& control() const override { return control_; }
  Transport* owner() const override { return &owner_; }
  // Calls as the neighbour `from` would, unseen by the interceptor.
  absl::Status CallAs(const std::string& from, int agent, const Message& request,
                      Message* response) const;

  // From `root`, or a centre.
  absl::StatusOr<Compiled> Compile(const CompileOptions& options = {}, int root = -1) const;
  absl::Status Communicate(bool explain = false, int root = -1) const;
  // Does what each daemon's own thread does after a change, until that has crossed the system.
  void PassOnChanges() const;

  absl::Status Observe(int agent, const std::string& variable, const std::string& state) const;
  absl::Status Retract(int agent, const std::string& variable) const;
  absl::StatusOr<v1::QueryResponse> Query(int agent, bool explain = false) const;

  Interceptor intercept;

 private:
  struct Member {
    std::unique_ptr<Transport> peers;
    std::unique_ptr<Agent> agent;
    Router router;
  };

  RootedTree Tree(int root) const;

  Directory directory_;
  std::vector<Member> members_;
  mutable MemoryTransport control_{&directory_, {Caller::Role::kCoordinator}};
  mutable MemoryTransport owner_{&directory_, {Caller::Role::kOwner}};
};

// The library over compiled agents, which must outlive it.
System SystemOver(const Fleet& fleet);

}  // namespace sepset::testing
