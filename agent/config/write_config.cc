#include "agent/config/config.h"
#include "common/topology/yaml_text.h"

namespace sepset {
namespace {

// "key: value", or no line at all if the value is empty.
std::string Line(std::string_view key, const std::string& value) {
  return value.empty() ? "" : fmt::format("{}: {}\n", key, YamlScalar(value));
}

std::string PinnedLine(std::string_view key, const AgentConfig::Pinned& files) {
  if (files.empty()) return "";
  return fmt::format("{}: {}\n", key, YamlList({files.begin(), files.end()}));
}

std::string NeighbourLines(const std::string& name, const AgentConfig::Neighbour& neighbour) {
  return fmt::format(
      "  {}:\n{}{}    shared: {}\n", YamlScalar(name), Line("    address", neighbour.address),
      PinnedLine("    certificate", neighbour.certificates), YamlList(neighbour.shared));
}

}  // namespace

std::string ToYaml(const AgentConfig& config) {
  std::string text = Line("name", config.name) + Line("model", config.model) +
                     Line("listen", config.listen) + Line("key", config.key) +
                     Line("certificate", config.certificate);
  if (!config.coordinator_certificates.empty()) {
    text += "coordinator:\n" + PinnedLine("  certificate", config.coordinator_certificates);
  }
  text += "neighbours:\n";
  for (const auto& [name, neighbour] : config.neighbours) text += NeighbourLines(name, neighbour);
  text += fmt::format(
      "consent: {{published_method: {}, owner_overrides: {}, batches: {}, log_evidence: {}}}\n",
      config.consent.published_method, config.consent.owner_overrides, config.consent.batches,
      config.consent.log_evidence);
  if (!config.events.empty()) text += fmt::format("events: {}\n", YamlList(config.events));
  text += "owner:\n" + Line("  socket", config.owner.socket) +
          Line("  listen", config.owner.listen) +
          PinnedLine("  certificate", config.owner.certificates);
  text += Line("state", config.state.value_or("none")) + Line("metrics", config.metrics);
  text += fmt::format("live: {}\nthreads: {}\n", config.live, config.threads);
  if (config.memory_limit_bytes > 0) {
    text += fmt::format("memory_limit: {:.0f}\n", config.memory_limit_bytes);
  }
  return text +
         fmt::format("log: {{level: {}, format: {}}}\n", config.log.level, config.log.format);
}

std::string StarterYaml(const std::string& name, const std::filesystem::path& model,
                        const std::string& listen, const std::filesystem::path& state) {
  return fmt::format(R"(# The configuration of a Sepset agent. Paths are relative to this file.
# After a change, run `sepset-agent check` and send the agent SIGHUP.

name: {quoted_name}
model: {model}

# Where the neighbours and the coordinator call, by mutual TLS.
listen: {listen}
key: {name}.key  # Never leaves this machine.
certificate: {name}.crt  # Give it to the integrator and to each neighbour.

coordinator:
  certificate: coordinator.crt  # From the integrator.

# The agent talks to these alone, and to each about the variables listed alone.
neighbours:
#  other:
#    address: other.example.com:7400
#    certificate: other.crt
#    shared: [flow, pressure]

# Each of these reveals more than the default.
consent:
  published_method: false  # Fill-ins may depend on your private elimination order.
  owner_overrides: false  # The system file may set aside your table for a shared variable.
  batches: false  # Beliefs about hypothetical cases may be sent.
  log_evidence: false  # Every agent may learn how probable your evidence is.

# Allows sensor interpretation, in which any agent may learn what your data says of these.
# events: [fire, flood]

# The folder for your evidence, the compilation and the audit record.
state: {state}

# Send changed beliefs at once, without waiting for a coordinator.
live: false

# metrics: 127.0.0.1:9400
# threads: 4
# memory_limit: 4GiB
# log: {{level: info, format: text}}
)",
                     fmt::arg("name", name), fmt::arg("quoted_name", YamlScalar(name)),
                     fmt::arg("model", YamlScalar(model)), fmt::arg("listen", YamlScalar(listen)),
                     fmt::arg("state", YamlScalar(state)));
}

}  // namespace sepset
