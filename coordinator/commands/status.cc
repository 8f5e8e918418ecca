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

std::string StatusJson(const AgentStatus& status) {
  if (!status.ok()) {
    return fmt::format(R"({{"phase": "unreachable", "error": {}}})",
                       JsonString(MessageOf(status.status())));
  }
  return fmt::format(R"({{"phase": "{}", "compilation": "{}", "communicated_at": {}, "stale": {}, )"
                     R"("impossible_evidence": {}, "compilation_failure": {}}})",
                     PhaseName(status->phase()), status->compilation(),
                     status->has_communicated_at() ? JsonTime(status->communicated_at()) : "null",
                     StaleJson(status->stale()), status->impossible_evidence(),
                     status->failure().empty() ? "null" : JsonString(status->failure()));
}

absl::Status Status(const StatusFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const std::unique_ptr<Fleet> fleet, flags.Attach());
  const auto statuses =
      fleet->TryEach<v1::GetStatusResponse>(fleet->control(), Same(v1::GetStatusRequest()));
  Table table({{"agent"}, {"phase"}, {"compilation"}, {"communicated"}, {""}});
  std::string members;
  std::vector<absl::Status> failures;
  for (int agent = 0; agent < fleet->size(); ++agent) {
    table.AddRow(StatusRow(fleet->name(agent), statuses[agent]));
    members += fmt::format("{}{}: {}", agent == 0 ? "" : ", ", JsonString(fleet->name(agent)),
                           StatusJson(statuses[agent]));
    if (!statuses[agent].ok()) failures.push_back(statuses[agent].status());
  }
  Print(flags.json ? "{\"agents\": {" + members + "}}\n" : table.ToString());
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
