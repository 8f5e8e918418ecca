// An agent's links under one compilation, and the only way to and from its neighbours.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "agent/base/options.h"
#include "agent/links/link.h"
#include "common/graph/junction_tree.h"
#include "common/rpc/router.h"
#include "sepset/v1/control.pb.h"

namespace sepset {

// One call over one link.
template <typename Request, typename Response>
struct Exchange {
  int link = kNoLink;
  Request request;
  Response response;
  absl::Status status;
};

// Immutable, and so thread-safe.
class Neighbourhood {
 public:
  // Refuses whatever the vendor's policy does not allow, in words that are the same whether a
  // variable is private or does not exist. `model` and `options` must outlive the result.
  static absl::StatusOr<std::shared_ptr<const Neighbourhood>> Create(
      const Model& model, const AgentOptions& options, const v1::ConfigureRequest& configuration);

  // A copy that tells `on_sent` the layout of each link's beliefs.
  std::shared_ptr<const Neighbourhood> WithLinkages(std::span<const JunctionTree> trees) const;

  const Model& model() const { return model_; }
  const AgentOptions& options() const { return options_; }
  const std::string& name() const { return options_.name; }
  const v1::ConfigureRequest& configuration() const { return configuration_; }
  uint64_t compilation() const { return configuration_.compilation(); }

  int size() const { return static_cast<int>(links_.size()); }
  const Link& link(int index) const { return links_[index]; }
  // kNoLink if there is none.
  int LinkTo(std::string_view neighbour) const;
  // Every link but `excluded`.
  std::vector<int> LinksBut(int excluded) const;
  // The links that share a variable; none if it is private.
  const std::vector<int>& links_of(VariableId variable) const { return links_of_[variable]; }
  // The variables that some link shares, in name order.
  const std::vector<VariableId>& shared() const { return shared_; }

  // Makes the calls at the same time. Requests and responses pass the gate. `stop` reaches
  // only neighbours in this process.
  template <typename Request, typename Response>
  void CallAll(std::vector<Exchange<Request, Response>>& exchanges, absl::Time deadline,
               const std::stop_token& stop = {}) const {
    std::vector<Call> calls;
    calls.reserve(exchanges.size());
    for (auto& exchange : exchanges) {
      calls.push_back({links_[exchange.link].neighbour(), &exchange.request, &exchange.response});
      calls.back().stop = stop;
    }
    CallAll(calls, deadline);
    for (size_t i = 0; i < calls.size(); ++i) exchanges[i].status = std::move(calls[i].status);
  }

  // Answers a neighbour: `handler` is given its link, and fills `response`. Both messages pass the
  // gate. The handler's errors go out as they are, so they must name no variable.
  absl::Status Serve(const Caller& caller, uint64_t compilation, const Message& request,
                     const Message& response, absl::FunctionRef<absl::Status(int)> handler) const;

 private:
  Neighbourhood(const Model& model, const AgentOptions& options,
                v1::ConfigureRequest configuration);

  absl::Status AddLinks();
  void CallAll(std::vector<Call>& calls, absl::Time deadline) const;
  absl::Status LetOut(const Link& link, const Message& message) const;

  const Model& model_;
  const AgentOptions& options_;
  v1::ConfigureRequest configuration_;
  std::vector<Link> links_;
  std::vector<std::shared_ptr<const v1::LinkLayout>> layouts_;  // For each link; null if unknown.
  absl::flat_hash_map<std::string, int> link_to_;
  std::vector<std::vector<int>> links_of_;
  std::vector<VariableId> shared_;
};

// The answer to a call that belongs to a compilation which the agent does not have.
absl::Status WrongCompilation(std::string_view agent);

// Fails with kCancelled once a stop has been requested.
inline absl::Status CheckNotStopped(const std::stop_token& stop) {
  return stop.stop_requested() ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
}

}  // namespace sepset
