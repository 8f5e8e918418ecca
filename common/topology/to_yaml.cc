#include <absl/strings/ascii.h>
#include <yaml-cpp/emitter.h>

#include <array>
#include <cstring>

#include "common/base/text.h"
#include "common/topology/system.h"

namespace sepset {
namespace {

// Quotes what other readers of YAML would take for a number or a truth value, or that yaml-cpp
// writes bare but cannot read back in a flow list.
void Write(const std::string& text, YAML::Emitter& out) {
  bool plain = !text.empty() && (absl::ascii_isalpha(text[0]) || text[0] == '_');
  for (const char c : text) plain &= absl::ascii_isalnum(c) || std::strchr("_-./", c) != nullptr;
  for (const char* word : {"true", "false", "yes", "no", "on", "off"}) plain &= Fold(text) != word;
  if (!plain) out << YAML::DoubleQuoted;
  out << text;
}

void WriteField(const std::string& key, const std::string& value, YAML::Emitter& out) {
  if (value.empty()) return;
  Write(key, out);
  Write(value, out);
}

void WriteList(const std::string& key, const std::vector<std::string>& texts, YAML::Emitter& out) {
  Write(key, out);
  out << YAML::Flow << YAML::BeginSeq;
  for (const std::string& text : texts) Write(text, out);
  out << YAML::EndSeq;
}

void WriteSendPolicy(const System::Sensing::SendPolicy& policy, YAML::Emitter& out) {
  out << "send" << YAML::Flow << YAML::BeginMap << "threshold" << policy.threshold
      << "messages_per_second" << policy.messages_per_second << "bytes_per_second"
      << policy.bytes_per_second << YAML::EndMap;
}

void WriteRole(const System::Sensing::Role& role, YAML::Emitter& out) {
  out << YAML::Flow << YAML::BeginMap;
  if (role.decides) WriteList("decides", *role.decides, out);
  if (role.listens) WriteList("listens", *role.listens, out);
  if (!role.passes.empty()) {
    out << "passes" << YAML::BeginMap;
    for (const auto& [neighbour, sources] : role.passes) WriteList(neighbour, sources, out);
    out << YAML::EndMap;
  }
  if (role.send) WriteSendPolicy(*role.send, out);
  out << YAML::EndMap;
}

void WriteSensing(const System::Sensing& sensing, YAML::Emitter& out) {
  out << "sensing" << YAML::BeginMap;
  WriteList("events", sensing.events, out);
  out << "forward" << std::array{"all", "own", "fixed"}[static_cast<int>(sensing.forward)];
  if (sensing.send != System::Sensing::SendPolicy()) WriteSendPolicy(sensing.send, out);
  if (!sensing.roles.empty()) {
    out << "agents" << YAML::BeginMap;
    for (const auto& [agent, role] : sensing.roles) {
      Write(agent, out);
      WriteRole(role, out);
    }
    out << YAML::EndMap;
  }
  out << YAML::EndMap;
}

}  // namespace

std::string ToYaml(const System& system) {
  YAML::Emitter out;
  out << YAML::BeginMap << "agents" << YAML::BeginMap;
  for (const System::Agent& agent : system.agents) {
    Write(agent.name, out);
    out << YAML::Flow << YAML::BeginMap;
    WriteField("model", agent.model, out);
    WriteField("address", agent.address, out);
    WriteField("certificate", agent.certificate, out);
    out << YAML::EndMap;
  }
  out << YAML::EndMap;
  if (!system.links.empty()) {
    out << "links" << YAML::BeginSeq;
    for (const System::Link& link : system.links) {
      out << YAML::BeginMap;
      WriteList("between", {link.a, link.b}, out);
      if (!system.sensing) WriteList("shared", link.shared, out);
      out << YAML::EndMap;
    }
    out << YAML::EndSeq;
  }
  if (!system.owners.empty()) {
    out << "owners" << YAML::BeginMap;
    for (const auto& [variable, agent] : system.owners) WriteField(variable, agent, out);
    out << YAML::EndMap;
  }
  if (system.sensing) WriteSensing(*system.sensing, out);
  out << YAML::EndMap;
  return std::string(out.c_str()) + '\n';
}

}  // namespace sepset
