#include "coordinator/fleet/communicate.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>

#include "coordinator/fleet/sensing.h"
#include "sepset/v1/control.pb.h"

namespace sepset {
namespace {

// By agent, why it does not answer. All but the root are asked at once, so that the coordinator
// waits only once, however many are down.
std::vector<absl::Status> CallTheRoll(const Fleet& fleet, const RootedTree& tree) {
  const std::span<const int> agents = std::span(tree.order).subspan(1);
  const auto answers =
      fleet.TrySome<v1::GetStatusResponse>(fleet.control(), agents, Same(v1::GetStatusRequest()));
  std::vector<absl::Status> absences(fleet.size());
  for (size_t i = 0; i < agents.size(); ++i) absences[agents[i]] = answers[i].status();
  return absences;
}

}  // namespace

absl::Status CommunicateLive(const Fleet& fleet, const RootedTree& tree, bool explain) {
  if (fleet.system().sensing) return Settle(fleet, tree, /*batch=*/0);
  std::vector<absl::Status> failures;
  std::vector<bool> took_part(fleet.size());
  absl::flat_hash_set<std::string> missed;  // By the agent above them.
  std::vector<absl::Status> absences;       // Empty until somebody is missed.
  for (const int agent : tree.order) {
    const int parent = tree.parent[agent];
    const bool parent_took_part = parent >= 0 && took_part[parent];
    took_part[agent] = parent_took_part && !missed.contains(fleet.name(agent));
    if (took_part[agent]) continue;

    if (parent >= 0 && absences.empty()) absences = CallTheRoll(fleet, tree);
    if (parent >= 0 && !absences[agent].ok()) {
      failures.push_back(absences[agent]);
      continue;
    }
    v1::CommunicateRequest request;
    request.set_explain(explain);
    if (parent >= 0) request.add_unreachable(fleet.name(parent));
    const auto response = fleet.CallOne<v1::CommunicateResponse>(fleet.control(), agent, request);
    if (!response.ok()) {
      failures.push_back(response.status());
      continue;
    }
    took_part[agent] = true;
    missed.insert(response->unreachable().begin(), response->unreachable().end());
    if (!parent_took_part) continue;
    failures.push_back(
        Unavailable("{0} could not exchange beliefs with {1}: `sepset-agent status` at {0} gives "
                    "the cause, such as a certificate or a model that has changed",
                    fleet.name(parent), fleet.name(agent)));
  }
  absl::Status status = Fleet::Combine(failures);
  if (status.ok() || std::ranges::count(took_part, true) == 0) return status;
  return Unavailable("{}\nthe other agents have communicated, and their answers say what is stale",
                     MessageOf(status));
}

absl::Status CommunicateBatch(const Fleet& fleet, const RootedTree& tree, uint64_t batch,
                              bool explain) {
  if (fleet.system().sensing) return Settle(fleet, tree, batch);
  v1::CommunicateRequest request;
  request.set_batch(batch);
  request.set_explain(explain);
  SEPSET_ASSIGN_OR_RETURN(const auto response, fleet.CallOne<v1::CommunicateResponse>(
                                                   fleet.control(), tree.root(), request));
  if (response.unreachable().empty()) return absl::OkStatus();
  return Unavailable("{} took no part in the communication",
                     absl::StrJoin(response.unreachable(), ", "));
}

}  // namespace sepset
