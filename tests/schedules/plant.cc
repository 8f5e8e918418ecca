#include "tests/schedules/plant.h"

#include <algorithm>
#include <utility>

namespace sepset::testing {

// A process's way to the network, or the coordinator's.
class Plant::Wire : public Transport {
 public:
  Wire(Plant& plant, Caller self) : plant_(plant), self_(std::move(self)) {}

  void CallAll(std::span<Call> calls, absl::Time /*deadline*/) override {
    for (Call& call : calls) {
      const std::shared_ptr<Message> request(call.request->New());
      request->CopyFrom(*call.request);
      const Envelope envelope{
          self_, plant_.IndexOf(call.agent), plant_.random_() | 1, request,
          self_.role == Caller::Role::kCoordinator ? plant_.coordinator_stop : call.stop};
      const auto deliver = [&] {
        return cut ? Unavailable("the caller has died") : plant_.Deliver(envelope, call.response);
      };
      call.status = plant_.network && !cut ? plant_.network(envelope, deliver) : deliver();
    }
  }

  bool cut = false;

 private:
  Plant& plant_;
  const Caller self_;
};

// A process's way to its machine's disk.
class Plant::Disk : public Store {
 public:
  explicit Disk(Machine& machine) : machine_(machine) {}

  absl::StatusOr<StoredState> Load() override { return machine_.disk->Load(); }
  absl::Status SaveEvidence(std::span<const v1::Observation> observed,
                            std::span<const std::string> retracted) override {
    SEPSET_RETURN_IF_ERROR(CheckWritable());
    return machine_.disk->SaveEvidence(observed, retracted);
  }
  absl::Status SavePrepared(const v1::StoredCompilation& compilation) override {
    SEPSET_RETURN_IF_ERROR(CheckWritable());
    return machine_.disk->SavePrepared(compilation);
  }
  absl::Status SaveCompilation(const v1::StoredCompilation& compilation) override {
    SEPSET_RETURN_IF_ERROR(CheckWritable());
    return machine_.disk->SaveCompilation(compilation);
  }
  absl::Status SaveBelief(const v1::StoredBelief& belief) override {
    SEPSET_RETURN_IF_ERROR(CheckWritable());
    return machine_.disk->SaveBelief(belief);
  }

  bool cut = false;

 private:
  absl::Status CheckWritable() const {
    return cut || machine_.disk_full ? ResourceExhausted("the disk is full") : absl::OkStatus();
  }

  Machine& machine_;
};

struct Plant::Process {
  Wire wire;
  Disk disk;
  std::unique_ptr<Agent> agent;
  Router router;
  bool publishing = false;
  bool maintaining = false;
  bool sending = false;  // A station makes one call at a time on a link, and here has one thread.
};

namespace {

class PlantFleet : public Fleet {
 public:
  PlantFleet(Topology system, std::unique_ptr<Transport> control)
      : Fleet(std::move(system), absl::Hours(1)), control_(std::move(control)) {}

  Transport& control() const override { return *control_; }
  Transport* owner() const override { return nullptr; }

 private:
  std::unique_ptr<Transport> control_;
};

template <typename Work>
void UnlessBusy(bool& busy, Work work) {
  if (std::exchange(busy, true)) return;
  work();
  busy = false;
}

}  // namespace

Plant::Plant(const Vendors& vendors, uint64_t seed, const std::function<void(Machine&)>& adjust)
    : random_(seed), running_(vendors.models.size()) {
  const std::vector<Policy> policies = LocalPolicies(vendors.system);
  for (size_t agent = 0; agent < running_.size(); ++agent) {
    names_.push_back(vendors.system.agents[agent].name);
    machines_.push_back(std::make_unique<Machine>(&now_, absl::Seconds(random_() % 100'000)));
    machines_.back()->model = vendors.models[agent];
    machines_.back()->policy = policies[agent];
    if (adjust) adjust(*machines_.back());
  }
  for (int agent = 0; agent < size(); ++agent) Start(agent);
}

Plant::~Plant() = default;

int Plant::IndexOf(std::string_view name) const {
  return static_cast<int>(std::ranges::find(names_, name) - names_.begin());
}

void Plant::Crash(int agent) {
  if (Process* const process = std::exchange(running_[agent], nullptr)) {
    process->wire.cut = process->disk.cut = true;
  }
}

void Plant::Start(int agent) {
  Crash(agent);
  Wait(absl::Milliseconds(1));
  Machine& host = machine(agent);
  Process& process = *processes_.emplace_back(
      new Process{Wire(*this, {Caller::Role::kNeighbour, name(agent)}), Disk(host)});
  process.agent = Value(Agent::Create(host.model, {.name = name(agent),
                                                   .policy = host.policy,
                                                   .peers = &process.wire,
                                                   .store = &process.disk,
                                                   .memory_limit_bytes = host.memory_limit_bytes,
                                                   .live = host.live,
                                                   .clock = &host.clock,
                                                   .random = std::ref(random_)}));
  process.agent->AddRoutes(process.router);
  running_[agent] = &process;
}

void Plant::PutBack(int agent, const StoredState& backup) {
  Crash(agent);
  Store& disk = *(machine(agent).disk = std::make_unique<MemoryStore>());
  absl::Status status = disk.SaveEvidence(backup.evidence, {});
  if (backup.compilation) status.Update(disk.SaveCompilation(*backup.compilation));
  if (backup.prepared) status.Update(disk.SavePrepared(*backup.prepared));
  for (const v1::StoredBelief& belief : backup.beliefs) status.Update(disk.SaveBelief(belief));
  EXPECT_OK(status);
}

void Plant::PushAndSave(int agent) {
  if (Process* const process = running_[agent]) {
    UnlessBusy(process->publishing,
               [&] { process->agent->PushAndSave(absl::InfiniteFuture()).IgnoreError(); });
  }
}

void Plant::Maintain(int agent) {
  if (Process* const process = running_[agent]) {
    UnlessBusy(process->maintaining,
               [&] { process->agent->Maintain(absl::InfiniteFuture()).IgnoreError(); });
  }
}

void Plant::Send(int agent, int neighbour) {
  if (Process* const process = running_[agent]) {
    UnlessBusy(process->sending,
               [&] { process->agent->Send(name(neighbour), absl::InfiniteFuture()); });
  }
}

void Plant::RunQuietly() {
  for (int second = 0; second < 2 * size() + 3; ++second) {
    Wait(absl::Seconds(1));
    for (int agent = 0; agent < size(); ++agent) Maintain(agent);
    for (int pass = 0; pass < 2; ++pass) {
      for (int agent = 0; agent < size(); ++agent) {
        PushAndSave(agent);
        for (int neighbour = 0; neighbour < size(); ++neighbour) Send(agent, neighbour);
      }
    }
  }
}

std::unique_ptr<Fleet> Plant::Coordinator(const Topology& system) {
  return std::make_unique<PlantFleet>(
      system, std::make_unique<Wire>(*this, Caller{Caller::Role::kCoordinator}));
}

absl::Status Plant::Deliver(const Envelope& envelope, Message* response) {
  Wait(absl::Microseconds(100));
  response->Clear();
  absl::Status status =
      Dispatch({envelope.from, absl::InfiniteFuture(), envelope.id, envelope.stop}, envelope.to,
               *envelope.request, response);
  Wait(absl::Microseconds(100));
  return status;
}

absl::Status Plant::Dispatch(const CallContext& context, int agent, const Message& request,
                             Message* response) {
  Process* const process = running_[agent];
  absl::Status status = Unavailable("{} cannot be reached", name(agent));
  if (process == nullptr) return status;
  const auto dispatch = [&] {
    absl::Status outcome = process->router.Dispatch(context, request, response);
    if (running_[agent] == process) status = std::move(outcome);
  };
  if (request.GetDescriptor() == v1::CommunicateRequest::descriptor()) {
    UnlessBusy(process->sending, dispatch);
  } else {
    dispatch();
  }
  return status;
}

absl::Status Plant::Observe(int agent, const std::string& variable, const std::string& state) {
  v1::ObserveRequest request;
  v1::Observation& observation = *request.add_observations();
  observation.set_variable(variable);
  observation.set_state(state);
  Wait(absl::Milliseconds(1));
  return CallAs<v1::ObserveResponse>(Caller::Role::kOwner, agent, request).status();
}

absl::Status Plant::Retract(int agent, const std::string& variable) {
  v1::RetractRequest request;
  request.add_variables(variable);
  Wait(absl::Milliseconds(1));
  return CallAs<v1::RetractResponse>(Caller::Role::kOwner, agent, request).status();
}

absl::StatusOr<v1::QueryResponse> Plant::Query(int agent) {
  return CallAs<v1::QueryResponse>(Caller::Role::kOwner, agent, v1::QueryRequest());
}

v1::GetStatusResponse Plant::Status(int agent) {
  return Value(
      CallAs<v1::GetStatusResponse>(Caller::Role::kCoordinator, agent, v1::GetStatusRequest()));
}

}  // namespace sepset::testing
