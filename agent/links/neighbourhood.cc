#include "agent/links/neighbourhood.h"

#include <absl/container/flat_hash_set.h>

#include <utility>

#include "agent/links/gate.h"
#include "agent/links/link_layout.h"

namespace sepset {

absl::StatusOr<std::shared_ptr<const Neighbourhood>> Neighbourhood::Create(
    const Model& model, const AgentOptions& options, const v1::ConfigureRequest& configuration) {
  if (configuration.agent() != options.name) {
    return InvalidArgument("the agent that the system file calls {} calls itself {}",
                           configuration.agent(), options.name);
  }
  std::shared_ptr<Neighbourhood> neighbourhood(new Neighbourhood(model, options, configuration));
  SEPSET_RETURN_IF_ERROR(neighbourhood->AddLinks());
  return neighbourhood;
}

Neighbourhood::Neighbourhood(const Model& model, const AgentOptions& options,
                             v1::ConfigureRequest configuration)
    : model_(model),
      options_(options),
      configuration_(std::move(configuration)),
      links_of_(model.variables.size()) {}

absl::Status Neighbourhood::AddLinks() {
  const VariableIds ids = IdsByName(model_);
  for (const v1::ConfigureRequest::Link& wanted : configuration_.links()) {
    const auto policy = options_.policy.shared.find(wanted.neighbour());
    if (policy == options_.policy.shared.end()) {
      return PermissionDenied("{} has no neighbour {} in its config", name(), wanted.neighbour());
    }
    if (!link_to_.emplace(wanted.neighbour(), size()).second) {
      return InvalidArgument("{} is linked to {} twice", name(), wanted.neighbour());
    }
    // Only the policy is consulted here, so the answer tells nothing of the model.
    const absl::flat_hash_set<std::string_view> allowed(policy->second.begin(),
                                                        policy->second.end());
    std::vector<VariableId> shared;
    for (const std::string& variable : wanted.shared()) {
      if (!allowed.contains(variable)) {
        return PermissionDenied("{} does not share {} with {}", name(), variable,
                                wanted.neighbour());
      }
      shared.push_back(ids.at(variable));
    }
    links_.emplace_back(model_, wanted.neighbour(), std::move(shared));
    for (const VariableId variable : links_.back().shared()) {
      if (links_of_[variable].empty()) shared_.push_back(variable);
      links_of_[variable].push_back(size() - 1);
    }
  }
  SortByName(model_, shared_);
  layouts_.resize(size());
  if (configuration_.has_sensing() && options_.on_sent) {
    // Every link of a field shares the events, which are one table.
    const JunctionTree::Clique events = {.nodes = shared_};
    layouts_.assign(size(), LayoutOf(model_, shared_, {&events, 1}));
  }
  return absl::OkStatus();
}

std::shared_ptr<const Neighbourhood> Neighbourhood::WithLinkages(
    std::span<const JunctionTree> trees) const {
  auto copy = std::make_shared<Neighbourhood>(*this);
  for (int link = 0; link < size(); ++link) {
    copy->layouts_[link] = LayoutOf(model_, links_[link].shared(), trees[link].cliques);
  }
  return copy;
}

int Neighbourhood::LinkTo(std::string_view neighbour) const {
  const auto found = link_to_.find(std::string(neighbour));
  return found == link_to_.end() ? kNoLink : found->second;
}

std::vector<int> Neighbourhood::LinksBut(int excluded) const {
  std::vector<int> links;
  for (int link = 0; link < size(); ++link) {
    if (link != excluded) links.push_back(link);
  }
  return links;
}

absl::Status Neighbourhood::LetOut(const Link& link, const Message& message) const {
  SEPSET_RETURN_IF_ERROR(PassGate(link, message, &model_));
  if (options_.on_sent) {
    options_.on_sent(link.neighbour(), message, layouts_[LinkTo(link.neighbour())]);
  }
  return absl::OkStatus();
}

void Neighbourhood::CallAll(std::vector<Call>& calls, absl::Time deadline) const {
  if (calls.empty()) return;
  for (const Call& call : calls) {
    const absl::Status refusal = LetOut(links_[LinkTo(call.agent)], *call.request);
    if (refusal.ok()) continue;
    for (Call& unsent : calls) unsent.status = refusal;
    return;
  }
  options_.peers->CallAll(calls, deadline);
  for (Call& call : calls) {
    if (!call.status.ok()) continue;
    call.status = WithContext(call.agent, PassGate(links_[LinkTo(call.agent)], *call.response));
  }
}

absl::Status Neighbourhood::Serve(const Caller& caller, uint64_t compilation,
                                  const Message& request, const Message& response,
                                  absl::FunctionRef<absl::Status(int)> handler) const {
  if (compilation != this->compilation()) return WrongCompilation(name());
  const int link = LinkTo(caller.name);
  if (link == kNoLink) return PermissionDenied("{} has no link to {}", name(), caller.name);
  SEPSET_RETURN_IF_ERROR(PassGate(links_[link], request));
  SEPSET_RETURN_IF_ERROR(handler(link));
  return LetOut(links_[link], response);
}

absl::Status WrongCompilation(std::string_view agent) {
  return FailedPrecondition("{} is not on this compilation; compile the system again", agent);
}

}  // namespace sepset
