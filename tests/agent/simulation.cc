#include "tests/agent/simulation.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <utility>

#include "coordinator/fleet/communicate.h"
#include "library/system_impl.h"

namespace sepset::testing {
namespace {

class InterceptedTransport : public MemoryTransport {
 public:
  InterceptedTransport(const Directory* directory, const std::string& self,
                       const Simulation::Interceptor& intercept)
      : MemoryTransport(directory, {Caller::Role::kNeighbour, self}),
        self_(self),
        intercept_(intercept) {}

  void CallAll(std::span<Call> calls, absl::Time deadline) override {
    for (Call& call : calls) {
      const auto deliver = [&] {
        call.response->Clear();
        MemoryTransport::CallAll({&call, 1}, deadline);
        return call.status;
      };
      call.status = intercept_ ? intercept_(self_, call, deliver) : deliver();
    }
  }

 private:
  std::string self_;
  const Simulation::Interceptor& intercept_;
};

}  // namespace

void Vendors::Add(const std::string& name, Model model) {
  system.agents.push_back({.name = name});
  models.push_back(std::move(model));
}

void Vendors::Link(int a, int b) {
  Topology::Link link{system.agents[a].name, system.agents[b].name};
  for (const Variable& variable : models[a].variables) {
    if (std::ranges::count(models[b].variables, variable.name, &Variable::name) > 0) {
      link.shared.push_back(variable.name);
    }
  }
  std::ranges::sort(link.shared);
  system.links.push_back(std::move(link));
}

Model BareGraph(const std::string& text) {
  Model model{.kind = Model::Kind::kBareGraph};
  const auto node = [&](const std::string& name) {
    const Node id =
        std::ranges::find(model.variables, name, &Variable::name) - model.variables.begin();
    if (id == model.variables.size()) model.variables.push_back({.name = name});
    return id;
  };
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    const std::vector<std::string> ends = absl::StrSplit(word, '-');
    const Node first = node(ends.front());
    if (ends.size() == 2) model.edges.push_back({first, node(ends.back())});
  }
  return model;
}

Simulation::Simulation(const Vendors& vendors)
    : Fleet(vendors.system, absl::Hours(1)), members_(size()) {
  for (int index = 0; index < size(); ++index) Start(index, vendors.models[index]);
}

void Simulation::Start(int agent, Model model, const std::function<void(AgentOptions&)>& adjust) {
  Member member{std::make_unique<InterceptedTransport>(&directory_, name(agent), intercept)};
  AgentOptions options{name(agent), LocalPolicies(system())[agent], member.peers.get()};
  if (adjust) adjust(options);
  member.agent = Value(Agent::Create(std::move(model), std::move(options)));
  member.agent->AddRoutes(member.router);
  members_[agent] = std::move(member);
  directory_[name(agent)] = &members_[agent].router;
}

absl::Status Simulation::CallAs(const std::string& from, int agent, const Message& request,
                                Message* response) const {
  return members_[agent].router.Dispatch({{Caller::Role::kNeighbour, from}}, request, response);
}

RootedTree Simulation::Tree(int root) const {
  return Value(RootHypertree(system(), root < 0 ? "" : name(root)));
}

absl::StatusOr<Compiled> Simulation::Compile(const CompileOptions& options, int root) const {
  return CompileSystem(*this, Tree(root), options);
}

absl::Status Simulation::Communicate(bool explain, int root) const {
  return CommunicateLive(*this, Tree(root), explain).status();
}

void Simulation::PassOnChanges() const {
  for (int round = 0; round < size(); ++round) {
    for (const Member& member : members_)
      member.agent->PushAndSave(absl::InfiniteFuture()).IgnoreError();
  }
}

absl::Status Simulation::Observe(int agent, const std::string& variable,
                                 const std::string& state) const {
  v1::ObserveRequest request;
  v1::Observation& observation = *request.add_observations();
  observation.set_variable(variable);
  observation.set_state(state);
  return CallOne<v1::ObserveResponse>(owner_, agent, request).status();
}

absl::Status Simulation::Retract(int agent, const std::string& variable) const {
  v1::RetractRequest request;
  request.add_variables(variable);
  return CallOne<v1::RetractResponse>(owner_, agent, request).status();
}

absl::StatusOr<v1::QueryResponse> Simulation::Query(int agent, bool explain) const {
  v1::QueryRequest request;
  request.set_explain(explain);
  return CallOne<v1::QueryResponse>(owner_, agent, request);
}

System SystemOver(const Fleet& fleet) {
  const std::shared_ptr<const Fleet> borrowed(&fleet, [](const Fleet*) {});
  return Value(AttachSystem(borrowed, Value(RootHypertree(fleet.system()))));
}

}  // namespace sepset::testing
