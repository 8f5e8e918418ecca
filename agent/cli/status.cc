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

// The latest failure as the coordinator saw it, followed by any cause that was kept from the
// coordinator because it is private.
std::string CompilationFailure(const v1::DescribeResponse& description,
                               const v1::GetStatusResponse& status) {
  std::vector<std::string> causes = {status.failure(), description.private_failure()};
  if (causes[0].empty() && !status.cyclic_variables().empty()) {
    causes[0] = "a directed cycle involves " + absl::StrJoin(status.cyclic_variables(), ", ");
  }
  std::erase(causes, "");
  return absl::StrJoin(causes, "; in private: ");
}

// The observation in the syntax that `observe` takes.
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

// `conflict` says why the evidence is impossible, if it is.
std::string StatusText(const v1::DescribeResponse& description, const v1::GetHealthResponse& health,
                       const std::string& conflict) {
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
  add("no answers", conflict);
  add("ignored, as it does not fit", absl::StrJoin(description.ignored_evidence(), ", "));
  add("placeholders that no link fills", absl::StrJoin(description.unlinked_placeholders(), ", "));
  if (description.evidence().empty()) add("evidence", "none");
  for (int i = 0; i < description.evidence_size(); ++i) {
    add(i == 0 ? "evidence" : "", EvidenceText(description.evidence(i)));
  }
  return table.ToString() + StaleText(status.stale());
}

// A state for each finding, and a list of weights for each likelihood.
Json EvidenceJson(const v1::DescribeResponse& description) {
  Json evidence = Json::object();
  for (const v1::Observation& observation : description.evidence()) {
    const auto& weights = observation.likelihood().weights();
    AddMember(evidence, observation.variable(),
              weights.empty() ? Json(observation.state()) : Json(weights));
  }
  return evidence;
}

Json StatusJson(const v1::DescribeResponse& description, const v1::GetHealthResponse& health,
                const std::string& conflict) {
  const v1::GetStatusResponse& status = health.status();
  return {{"agent", description.agent()},
          {"phase", PhaseName(status.phase())},
          {"variables", description.variables_size()},
          {"table_entries", JsonCount(description.table_entries())},
          {"evidence", EvidenceJson(description)},
          {"stale", StaleJson(status.stale())},
          {"communicated_at",
           status.has_communicated_at() ? JsonTime(status.communicated_at()) : Json()},
          {"compilation_failure", StringOrNull(CompilationFailure(description, status))},
          {"retrying", StringOrNull(health.maintenance_failure())},
          {"conflict", StringOrNull(conflict)},
          {"ignored_evidence", description.ignored_evidence()},
          {"unlinked_placeholders", description.unlinked_placeholders()}};
}

absl::Status Status(const StatusFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const OwnerClient client, OwnerClient::Create(flags));
  v1::GetHealthResponse health;
  v1::DescribeResponse description;
  SEPSET_RETURN_IF_ERROR(client.Call(v1::GetHealthRequest(), &health));
  SEPSET_RETURN_IF_ERROR(client.Call(v1::DescribeRequest(), &description));
  const v1::GetStatusResponse& status = health.status();
  std::string conflict;
  if (v1::QueryResponse answer; status.impossible_evidence()) {
    conflict = MessageOf(client.Call(v1::QueryRequest(), &answer));
  }
  Print(flags.json ? JsonLine(StatusJson(description, health, conflict))
                   : StatusText(description, health, conflict));
  const bool ready =
      status.phase() == v1::PHASE_READY && status.stale().empty() && !status.impossible_evidence();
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
              {{"--ready", &flags->ready, "Also fail unless its answers rest on all the evidence"},
               {"--json", &flags->json, "Print a line of JSON"}}),
          .run = [flags] { return Status(*flags); }};
}

}  // namespace sepset
