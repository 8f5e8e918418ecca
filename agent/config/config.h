// A vendor's configuration of its agent. docs/agent-config.md describes the file.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/policy.h"
#include "common/base/status.h"

namespace sepset {

// An address is "HOST:PORT" or "unix:PATH". Keys and certificates are needed only for TCP, and an
// empty path means none. Once read, every path is absolute.
struct AgentConfig {
  // The files of the certificates that a party may present. While it renews its key, both the old
  // and the new one are listed.
  using Pinned = std::vector<std::filesystem::path>;

  struct Neighbour {
    std::string address;
    Pinned certificates;
    std::vector<std::string> shared;

    bool operator==(const Neighbour&) const = default;
  };
  struct Owner {
    std::filesystem::path socket;
    std::string listen;   // A further listener, on TCP. Empty means none.
    Pinned certificates;  // Those of the one client that may use that listener.
  };
  struct Log {
    std::string level = "info";   // debug, info, warning, error or off.
    std::string format = "text";  // text or json.
  };

  std::string name;
  std::filesystem::path model;
  std::string listen;  // For the neighbours and the coordinator.
  std::filesystem::path key;
  std::filesystem::path certificate;
  Pinned coordinator_certificates;
  std::map<std::string, Neighbour> neighbours;
  Policy::Consent consent;
  std::vector<std::string> events;  // The events for which it consents to sensor interpretation.
  Owner owner;
  // The folder of the store and the audit record. Without one the agent stores nothing, which a
  // config file must ask for with `state: none`.
  std::optional<std::filesystem::path> state;
  bool live = false;
  std::string metrics;            // "HOST:PORT" to serve Prometheus metrics on. Empty means off.
  int threads = 0;                // 0 means every core.
  double memory_limit_bytes = 0;  // For tables; 0 means what the machine has.
  Log log;
};

// An error names the file and line. Opens no other file.
absl::StatusOr<AgentConfig> ReadAgentConfig(const std::filesystem::path& path);

// A file that reads back as `config`, if its paths are absolute.
std::string ToYaml(const AgentConfig& config);

// A commented file for a vendor to complete. It names the files NAME.key and NAME.crt.
std::string StarterYaml(const std::string& name, const std::filesystem::path& model,
                        const std::string& listen, const std::filesystem::path& state);

Policy PolicyOf(const AgentConfig& config);

}  // namespace sepset
