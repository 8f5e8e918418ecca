// A system's agents as the coordinator reaches them, wherever they run.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/model/model.h"
#include "common/rpc/transport.h"
#include "common/topology/system.h"

namespace sepset {

// Thread-safe. Agents are numbered as in the system.
class Fleet {
 public:
  struct Options {
    std::filesystem::path file;  // That the system was read from.
    bool in_process = false;
    int threads = 0;  // For each agent; 0 means every core.
    // The coordinator's own identity, which agents on TCP ask for.
    std::filesystem::path key;
    std::filesystem::path certificate;
    absl::Duration timeout = absl::Minutes(10);  // Of each call.
    // Refuse agents that `sepset up` started before their models or links last changed.
    bool must_be_current = false;
    // May change the model of a system of one, before its agent takes it in this process.
    std::function<void(std::string_view agent, Model& model)> adapt_lone_model;
    // Ends a compilation by agents in this process early.
    std::stop_token stop;
  };

  virtual ~Fleet() = default;

  const Topology& system() const { return system_; }
  int size() const { return static_cast<int>(system_.agents.size()); }
  const std::string& name(int agent) const { return system_.agents[agent].name; }
  // Null unless the agents run in this process.
  virtual const Model* model(int /*agent*/) const { return nullptr; }
  bool in_process() const { return model(0) != nullptr; }

  virtual Transport& control() const = 0;
  // Null unless the agents were started from their models, which makes the caller their owner.
  virtual Transport* owner() const = 0;

  template <typename Response>
  absl::StatusOr<Response> CallOne(Transport& transport, int agent, const Message& request) const {
    Response response;
    SEPSET_RETURN_IF_ERROR(transport.CallOne(name(agent), request, &response, Deadline()));
    return response;
  }

  // Calls these agents at the same time, each with `request(agent)`.
  template <typename Response, typename RequestOf>
  std::vector<absl::StatusOr<Response>> TrySome(Transport& transport, std::span<const int> agents,
                                                RequestOf request) const {
    std::vector<Response> responses(agents.size());
    std::vector<Call> calls;
    calls.reserve(agents.size());
    for (const int agent : agents) {
      calls.push_back({name(agent), &request(agent), &responses[calls.size()]});
    }
    transport.CallAll(calls, Deadline());
    std::vector<absl::StatusOr<Response>> results;
    results.reserve(calls.size());
    for (size_t i = 0; i < calls.size(); ++i) {
      if (calls[i].status.ok()) {
        results.emplace_back(std::move(responses[i]));
      } else {
        results.emplace_back(calls[i].status);
      }
    }
    return results;
  }

  // The same for every agent.
  template <typename Response, typename RequestOf>
  std::vector<absl::StatusOr<Response>> TryEach(Transport& transport, RequestOf request) const {
    std::vector<int> all(size());
    std::iota(all.begin(), all.end(), 0);
    return TrySome<Response>(transport, all, request);
  }

  // The same, but fails with every agent's error unless all succeed.
  template <typename Response, typename RequestOf>
  absl::StatusOr<std::vector<Response>> CallEach(Transport& transport, RequestOf request) const {
    std::vector<absl::StatusOr<Response>> results = TryEach<Response>(transport, request);
    SEPSET_RETURN_IF_ERROR(Failures(results));
    std::vector<Response> responses;
    responses.reserve(results.size());
    for (absl::StatusOr<Response>& result : results) responses.push_back(*std::move(result));
    return responses;
  }

  // One status with a line for each distinct failure, up to a screenful.
  static absl::Status Combine(const std::vector<absl::Status>& failures);
  // The same of the results that are failures.
  template <typename Response>
  static absl::Status Failures(const std::vector<absl::StatusOr<Response>>& results) {
    std::vector<absl::Status> failures;
    for (const absl::StatusOr<Response>& result : results) {
      if (!result.ok()) failures.push_back(result.status());
    }
    return Combine(failures);
  }

 protected:
  Fleet(Topology system, absl::Duration timeout) : system_(std::move(system)), timeout_(timeout) {}

 private:
  absl::Time Deadline() const { return SteadyNow() + timeout_; }

  Topology system_;
  absl::Duration timeout_;
};

// Stands in for a transport, and lets every call through it be stopped.
class StoppableTransport : public Transport {
 public:
  StoppableTransport(Transport& transport, std::stop_token stop)
      : transport_(transport), stop_(std::move(stop)) {}

  void CallAll(std::span<Call> calls, absl::Time deadline) override {
    for (Call& call : calls) call.stop = stop_;
    transport_.CallAll(calls, deadline);
  }

 private:
  Transport& transport_;
  const std::stop_token stop_;
};

// For Fleet::CallEach: one request for all agents, or one for each.
inline auto Same(const Message& request) {
  return [same = &request](int /*agent*/) -> const Message& { return *same; };
}
template <typename Request>
auto ByAgent(const std::vector<Request>& requests) {
  return [&requests](int agent) -> const Message& { return requests[agent]; };
}

}  // namespace sepset
