#include "coordinator/fleet/communicate.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>

#include "coordinator/fleet/commit.h"
#include "coordinator/fleet/sensing.h"
#include "sepset/v1/control.pb.h"

namespace sepset {
namespace {

using Statuses = std::vector<absl::StatusOr<v1::GetStatusResponse>>;

// Asks all agents at once, so that dead ones cost one timeout in all. Skips the root if `root` says
// that it has already failed.
Statuses ProbeAgents(const Fleet& fleet, const RootedTree& tree, const absl::Status& root) {
  const std::span<const int> agents = std::span(tree.order).subspan(root.ok() ? 0 : 1);
  Statuses answers =
      fleet.TrySome<v1::GetStatusResponse>(fleet.control(), agents, Same(v1::GetStatusRequest()));
  Statuses statuses(fleet.size());
  if (!root.ok()) statuses[tree.root()] = root;
  for (size_t i = 0; i < agents.size(); ++i) statuses[agents[i]] = std::move(answers[i]);
  return statuses;
}

// Fills `statuses` if some agent is missed.
absl::StatusOr<EvidenceTrouble> CommunicateByParts(const Fleet& fleet, const RootedTree& tree,
                                                   bool explain, Statuses& statuses) {
  EvidenceTrouble trouble;
  absl::Status root_absence;
  std::vector<absl::Status> failures;
  std::vector<bool> took_part(fleet.size());
  absl::flat_hash_set<std::string> missed;  // By the agent above them.
  for (const int agent : tree.order) {
    const int parent = tree.parent[agent];
    const bool parent_took_part = parent >= 0 && took_part[parent];
    took_part[agent] = parent_took_part && !missed.contains(fleet.name(agent));
    if (took_part[agent]) continue;

    if (parent >= 0 && statuses.empty()) statuses = ProbeAgents(fleet, tree, root_absence);
    if (parent >= 0 && !statuses[agent].ok()) {
      failures.push_back(statuses[agent].status());
      continue;
    }
    v1::CommunicateRequest request;
    request.set_explain(explain);
    if (parent >= 0) request.add_unreachable(fleet.name(parent));
    const auto response = fleet.CallOne<v1::CommunicateResponse>(fleet.control(), agent, request);
    if (!response.ok()) {
      failures.push_back(response.status());
      if (parent < 0 && !absl::IsFailedPrecondition(response.status()))
        root_absence = response.status();
      continue;
    }
    took_part[agent] = true;
    trouble.Add(*response);
    missed.insert(response->unreachable().begin(), response->unreachable().end());
    if (!parent_took_part) continue;
    failures.push_back(
        Unavailable("{0} could not exchange beliefs with {1}: `sepset-agent status` at {0} gives "
                    "the cause, such as a certificate or a model that has changed",
                    fleet.name(parent), fleet.name(agent)));
  }
  absl::Status status = Fleet::Combine(failures);
  if (status.ok()) return trouble;
  if (std::ranges::count(took_part, true) == 0) return status;
  return Unavailable("{}\nthe other agents have communicated, and their answers say what is stale",
                     MessageOf(status));
}

}  // namespace

void EvidenceTrouble::Add(const v1::CommunicateResponse& response) {
  impossible |= response.impossible_evidence();
  ignoring.insert(response.ignoring_evidence().begin(), response.ignoring_evidence().end());
}

absl::StatusOr<EvidenceTrouble> CommunicateLive(const Fleet& fleet, const RootedTree& tree,
                                                bool explain) {
  Statuses statuses;
  const auto communicate = [&] {
    return fleet.system().sensing ? Settle(fleet, fleet.control(), tree, /*batch=*/0)
                                  : CommunicateByParts(fleet, tree, explain, statuses);
  };
  absl::StatusOr<EvidenceTrouble> outcome = communicate();
  if (outcome.ok()) return outcome;
  // The cause may be a coordinator that failed half-way through a commit.
  if (statuses.empty() && fleet.size() > 1) statuses = ProbeAgents(fleet, tree, absl::OkStatus());
  if (statuses.empty() || !FinishCommit(fleet, statuses).value_or(false)) return outcome;
  return communicate();
}

absl::Status CommunicateBatch(const Fleet& fleet, const RootedTree& tree, uint64_t batch,
                              bool explain, const std::stop_token& stop) {
  StoppableTransport control(fleet.control(), stop);
  if (fleet.system().sensing) return Settle(fleet, control, tree, batch).status();
  v1::CommunicateRequest request;
  request.set_batch(batch);
  request.set_explain(explain);
  SEPSET_ASSIGN_OR_RETURN(const auto response,
                          fleet.CallOne<v1::CommunicateResponse>(control, tree.root(), request));
  if (response.unreachable().empty()) return absl::OkStatus();
  return Unavailable("{} took no part in the communication",
                     absl::StrJoin(response.unreachable(), ", "));
}

}  // namespace sepset
