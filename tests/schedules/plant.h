// Agents on machines of their own, in memory. Each machine has clocks and a disk, and its agent can
// die at any moment, even in the middle of a call.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "agent/base/memory_store.h"
#include "tests/agent/simulation.h"
#include "tests/support/fake_clock.h"

namespace sepset::testing {

class Plant {
 public:
  struct Machine {
    explicit Machine(const absl::Time* now, absl::Duration uptime) : clock(now, uptime) {}

    FakeClock clock;
    std::unique_ptr<Store> disk = std::make_unique<MemoryStore>();
    bool disk_full = false;
    Model model;  // This and the rest take effect at the next start.
    double memory_limit_bytes = 1e9;
    Policy policy;
    bool live = false;
  };

  // A call on its way. It can be delivered any number of times.
  struct Envelope {
    Caller from;
    int to = 0;
    uint64_t id = 0;
    std::shared_ptr<const Message> request;
    std::stop_token stop;
  };
  // Stands in for each call of an agent or the coordinator; `deliver` makes the real one.
  using Network =
      std::function<absl::Status(const Envelope&, const std::function<absl::Status()>& deliver)>;

  // Starts every agent, on a machine that `adjust` may change first.
  Plant(const Vendors& vendors, uint64_t seed, const std::function<void(Machine&)>& adjust = {});
  ~Plant();

  int size() const { return static_cast<int>(machines_.size()); }
  const std::string& name(int agent) const { return names_[agent]; }
  int IndexOf(std::string_view name) const;
  Machine& machine(int agent) { return *machines_[agent]; }

  // The true date.
  absl::Time now() const { return now_; }
  void Wait(absl::Duration time) { now_ += time; }

  bool running(int agent) const { return running_[agent] != nullptr; }
  void Crash(int agent);
  // Crashes it first, if it is running.
  void Start(int agent);
  StoredState BackUp(int agent) { return Value(machine(agent).disk->Load()); }
  // Crashes the agent, and replaces its disk.
  void PutBack(int agent, const StoredState& backup);

  // What a daemon's threads do. Each is skipped if the agent is down or that thread is busy.
  void PushAndSave(int agent);
  void Maintain(int agent);
  void Send(int agent, int neighbour);
  // All of that for everyone, for as many seconds as news needs to go round.
  void RunQuietly();

  std::unique_ptr<Fleet> Coordinator(const Topology& system);
  // Outside the network.
  absl::Status Deliver(const Envelope& envelope, Message* response);

  template <typename Response>
  absl::StatusOr<Response> CallAs(Caller::Role role, int agent, const Message& request,
                                  const std::stop_token& stop = {}) {
    Response response;
    SEPSET_RETURN_IF_ERROR(
        Dispatch({.caller = {role}, .stop = std::move(stop)}, agent, request, &response));
    return response;
  }
  absl::Status Observe(int agent, const std::string& variable, const std::string& state);
  absl::Status Retract(int agent, const std::string& variable);
  absl::StatusOr<v1::QueryResponse> Query(int agent);
  v1::GetStatusResponse Status(int agent);

  Network network;
  // Given to every call of the coordinator.
  std::stop_token coordinator_stop;

 private:
  struct Process;
  class Wire;
  class Disk;

  absl::Status Dispatch(const CallContext& context, int agent, const Message& request,
                        Message* response);

  absl::Time now_ = absl::FromUnixSeconds(1'800'000'000);
  std::mt19937_64 random_;
  std::vector<std::string> names_;
  std::vector<std::unique_ptr<Machine>> machines_;
  std::vector<Process*> running_;
  // The dead too, whose calls may still be on the stack.
  std::vector<std::unique_ptr<Process>> processes_;
};

}  // namespace sepset::testing
