#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include <set>

#include "agent/cli/commands.h"
#include "agent/cli/owner_client.h"
#include "agent/daemon/credentials.h"
#include "common/cli/table.h"
#include "common/model/read_model.h"

namespace sepset {
namespace {

// Shows each certificate with its fingerprint, which two parties can compare by another channel,
// such as the telephone, to be sure that the file is genuine.
absl::Status AddCertificates(const AgentConfig::Pinned& files, Table& table) {
  for (const std::filesystem::path& file : files) {
    if (file.empty()) continue;
    SEPSET_ASSIGN_OR_RETURN(const std::vector<std::string> pems, LoadCertificates(file));
    for (const std::string& pem : pems) {
      SEPSET_ASSIGN_OR_RETURN(const CertificateInfo info, InspectCertificate(pem));
      table.AddRow({"  certificate",
                    fmt::format("{}, {} {}", info.name,
                                info.expiry < absl::Now() ? "expired on" : "valid until",
                                absl::FormatTime("%Y-%m-%d", info.expiry, absl::UTCTimeZone()))});
      table.AddRow({"  SHA-256", info.fingerprint});
    }
  }
  return absl::OkStatus();
}

std::string ConsentText(const Policy::Consent& consent) {
  std::vector<std::string> given;
  if (consent.published_method) given.emplace_back("the published method");
  if (consent.owner_overrides) given.emplace_back("overriding this model's tables");
  if (consent.batches) given.emplace_back("batches of hypothetical cases");
  if (consent.log_evidence) given.emplace_back("telling how probable its evidence is");
  return given.empty() ? "nothing beyond the default" : absl::StrJoin(given, "; ");
}

absl::StatusOr<std::string> Summary(const AgentConfig& config, const Model& model) {
  std::set<std::string_view> shared;
  for (const auto& [name, neighbour] : config.neighbours) {
    shared.insert(neighbour.shared.begin(), neighbour.shared.end());
  }
  Table table({{""}, {""}});
  table.AddRow({"agent " + config.name, "listens on " + config.listen});
  SEPSET_RETURN_IF_ERROR(AddCertificates({config.certificate}, table));
  table.AddRow(
      {"  model", fmt::format("a {}; variables: {} private, {} shared",
                              model.kind == Model::Kind::kNetwork ? "network" : "bare graph",
                              model.variables.size() - shared.size(), shared.size())});
  table.AddRow({"  state", config.state.value_or("none: evidence is lost when the agent stops")});
  table.AddRow({"  consents to", ConsentText(config.consent)});
  if (!config.events.empty()) {
    table.AddRow(
        {"  events", absl::StrJoin(config.events, ", ") +
                         "; any agent of a sensor field may learn what the data says of them"});
  }
  table.AddRow(
      {"coordinator", "may learn the phase, the health, and errors about shared variables"});
  SEPSET_RETURN_IF_ERROR(AddCertificates(config.coordinator_certificates, table));
  for (const auto& [name, neighbour] : config.neighbours) {
    table.AddRow(
        {"neighbour " + name,
         "may learn about " +
             (neighbour.shared.empty() ? "no variable" : absl::StrJoin(neighbour.shared, ", "))});
    table.AddRow({"  address", neighbour.address});
    SEPSET_RETURN_IF_ERROR(AddCertificates(neighbour.certificates, table));
  }
  if (!config.owner.listen.empty()) {
    table.AddRow({"owner", "may learn everything, over the network at " + config.owner.listen});
    SEPSET_RETURN_IF_ERROR(AddCertificates(config.owner.certificates, table));
  }
  return table.ToString();
}

absl::Status Check(const ConfigFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const AgentConfig config, flags.Read());
  SEPSET_ASSIGN_OR_RETURN(const Model model, ReadModel(config.model));
  SEPSET_RETURN_IF_ERROR(CheckPolicy(PolicyOf(config), model));
  SEPSET_ASSIGN_OR_RETURN(const Credentials credentials, LoadCredentials(config));
  SEPSET_ASSIGN_OR_RETURN(const std::string summary, Summary(config, model));
  Print(summary);
  if (credentials.warnings.empty()) return absl::OkStatus();
  return FailedPrecondition("{}", absl::StrJoin(credentials.warnings, "\n"));
}

}  // namespace

Command CheckCommand() {
  auto flags = std::make_shared<ConfigFlags>();
  return {.name = "check",
          .summary = "Test the configuration, model and certificates, and say who may learn what",
          .examples = {"sepset-agent check", "sepset-agent check --config /etc/sepset/agent.yaml"},
          .options = flags->Options({}),
          .run = [flags] { return Check(*flags); }};
}

}  // namespace sepset
