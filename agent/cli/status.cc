#include <absl/strings/str_join.h>

#include "agent/cli/commands.h"
#include "agent/cli/owner_client.h"
#include "common/cli/health_format.h"
#include "common/cli/json.h"
#include "common/cli/table.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {
namespace {

struct StatusFlags : ClientFlags {
  bool ready = false;
  bool json = false;
};

// Why the latest compilation failed, and the latest that came as far as this agent's tables.
std::string CompilationFailure(const v1::DescribeResponse& description,
                               const v1::GetStatusResponse& status) {
  std::vector<std::string> causes = {status.failure(), description.private_failure()};
  if (causes[0].empty() && !status.cyclic_variables().empty()) {
    causes[0] = "a directed cycle involves " + absl::StrJoin(status.cyclic_variables(), ", ");
  }
  std::erase(causes, "");
  return absl::StrJoin(causes, "; before that, ");
}

// As `observe` takes it.
std::string EvidenceText(const v1::Observation& observation) {
  if (!observation.has_likelihood()) return observation.variable() + "=" + observation.state();
  const v1::Observation::Weights& likelihood = observation.likelihood();
  std::string text = observation.variable();
  for (int i = 0; i < likelihood.weights_size(); ++i) {
    text += fmt::format("{}{}{}", i == 0 ? "=" : ",",
                        i < likelihood.states_size() ? likelihood.states(i) + ":" : "",
                        likelihood.weights(i));
  }
  return text;
}

std::string Text(const v1::DescribeResponse& description, const v1::GetHealthResponse& health) {
  const v1::GetStatusResponse& status = health.status();
  Table table({{""}, {""}});
  const auto add = [&](const std::string& label, const std::string& value) {
    if (!value.empty()) table.AddRow({label, value});
  };
  add("agent", description.agent());
  add("phase", PhaseName(status.phase()));
  add("variables", std::to_string(description.variables_size()));
  if (description.table_entries() > 0) {
    add("table entries", fmt::format("{:.0f}", description.table_entries()));
  }
  if (status.has_communicated_at()) add("communicated at", LocalTime(status.communicated_at()));
  add("compilation failed", CompilationFailure(description, status));
  add("retrying", health.maintenance_failure());
  if (description.evidence().empty()) add("evidence", "none");
  for (int i = 0; i < description.evidence_size(); ++i) {
    add(i == 0 ? "evidence" : "", EvidenceText(description.evidence(i)));
  }
  return table.ToString() + StaleText(status.stale());
}

std::string Json(const v1::DescribeResponse& description, const v1::GetHealthResponse& health) {
  const v1::GetStatusResponse& status = health.status();
  std::vector<std::string> evidence;
  for (const v1::Observation& observation : description.evidence()) {
    std::vector<std::string> weights;
    for (const double weight : observation.likelihood().weights()) {
      weights.push_back(fmt::format("{}", weight));
    }
    evidence.push_back(JsonString(observation.variable()) + ": " +
                       (weights.empty() ? JsonString(observation.state())
                                        : "[" + absl::StrJoin(weights, ", ") + "]"));
  }
  const auto or_null = [](const std::string& text) {
    return text.empty() ? "null" : JsonString(text);
  };
  return fmt::format(
      R"({{"agent": {}, "phase": "{}", "variables": {}, "table_entries": {}, )"
      R"("evidence": {{{}}}, "stale": {}, "communicated_at": {}, "compilation_failure": {}, )"
      R"("retrying": {}}})"
      "\n",
      JsonString(description.agent()), PhaseName(status.phase()), description.variables_size(),
      JsonCount(description.table_entries()), absl::StrJoin(evidence, ", "),
      StaleJson(status.stale()),
      status.has_communicated_at() ? JsonTime(status.communicated_at()) : "null",
      or_null(CompilationFailure(description, status)), or_null(health.maintenance_failure()));
}

absl::Status Status(const StatusFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const OwnerClient client, OwnerClient::Create(flags));
  v1::GetHealthResponse health;
  v1::DescribeResponse description;
  SEPSET_RETURN_IF_ERROR(client.Call(v1::GetHealthRequest(), &health));
  SEPSET_RETURN_IF_ERROR(client.Call(v1::DescribeRequest(), &description));
  Print(flags.json ? Json(description, health) : Text(description, health));
  const bool ready = health.status().phase() == v1::PHASE_READY && health.status().stale().empty();
  if (flags.ready && !ready) return FailedPrecondition("{} is not ready", client.agent());
  return absl::OkStatus();
}

}  // namespace

Command StatusCommand() {
  auto flags = std::make_shared<StatusFlags>();
  return {.name = "status",
          .summary = "Show the agent's phase and evidence; fails if it does not answer",
          .examples = {"sepset-agent status", "sepset-agent status --ready --timeout 2s"},
          .options = flags->ClientOptions(
              {{"--ready", &flags->ready, "Also fail unless it has heard from every other agent"},
               {"--json", &flags->json, "Print a line of JSON"}}),
          .run = [flags] { return Status(*flags); }};
}

}  // namespace sepset
