#include "common/cli/health_format.h"
#include "common/cli/json.h"
#include "common/cli/table.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/system_flags.h"

namespace sepset {
namespace {

struct StatusFlags : SystemFlags {
  bool json = false;
};

using AgentStatus = absl::StatusOr<v1::GetStatusResponse>;

std::vector<std::string> StatusRow(const std::string& agent, const AgentStatus& status) {
  if (!status.ok()) return {agent, "unreachable"};
  std::string note = status->failure();
  const auto add = [&](const std::string& text) { note += (note.empty() ? "" : "; ") + text; };
  if (status->impossible_evidence()) add("the evidence is impossible");
  for (const v1::Stale& part : status->stale()) {
    if (part.ignores_evidence()) {
      add(part.agent() + " ignores evidence that does not fit its model");
    } else {
      add("stale on " + part.agent() +
          (part.has_since() ? " since " + LocalTime(part.since()) : ""));
    }
  }
  return {agent, PhaseName(status->phase()),
          status->compilation() == 0 ? "" : std::to_string(status->compilation()),
          status->has_communicated_at() ? LocalTime(status->communicated_at()) : "", note};
}

Json StatusJson(const AgentStatus& status) {
  if (!status.ok()) return {{"phase", "unreachable"}, {"error", MessageOf(status.status())}};
  return {{"phase", PhaseName(status->phase())},
          // A string, since many readers of JSON would round a number of 64 bits.
          {"compilation", std::to_string(status->compilation())},
          {"communicated_at",
           status->has_communicated_at() ? JsonTime(status->communicated_at()) : Json()},
          {"stale", StaleJson(status->stale())},
          {"impossible_evidence", status->impossible_evidence()},
          {"compilation_failure", StringOrNull(status->failure())}};
}

absl::Status Status(const StatusFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const std::unique_ptr<Fleet> fleet, flags.Attach());
  const auto statuses =
      fleet->TryEach<v1::GetStatusResponse>(fleet->control(), Same(v1::GetStatusRequest()));
  Table table({{"agent"}, {"phase"}, {"compilation"}, {"communicated"}, {""}});
  Json agents = Json::object();
  std::vector<absl::Status> failures;
  for (int agent = 0; agent < fleet->size(); ++agent) {
    table.AddRow(StatusRow(fleet->name(agent), statuses[agent]));
    AddMember(agents, fleet->name(agent), StatusJson(statuses[agent]));
    if (!statuses[agent].ok()) failures.push_back(statuses[agent].status());
  }
  Print(flags.json ? JsonLine({{"agents", std::move(agents)}}) : table.ToString());
  return Fleet::Combine(failures);
}

}  // namespace

Command StatusCommand() {
  auto flags = std::make_shared<StatusFlags>();
  return {.name = "status",
          .summary = "Show each running agent's phase; fails if one does not answer",
          .examples = {"sepset status system.yaml"},
          .options = flags->Options({{"--json", &flags->json, "Print a line of JSON"}}),
          .run = [flags] { return Status(*flags); }};
}

}  // namespace sepset
