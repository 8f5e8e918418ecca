// The system file: which agents there are and what they share. See docs/system-file.md.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/status.h"

namespace sepset {

class Yaml;

struct Topology {
  // Has a model, or else an address. ReadSystem resolves paths, and that of a "unix:" address,
  // against the folder of the file.
  struct Agent {
    std::string name;
    std::filesystem::path model;
    std::string address;
    std::vector<std::filesystem::path> certificates;  // It may present any of them.
    friend bool operator==(const Agent&, const Agent&) = default;
  };
  struct Link {
    std::string a, b;
    std::vector<std::string> shared;  // Sorted. Empty in a sensing system.
    friend bool operator==(const Link&, const Link&) = default;
  };
  struct Sensing {
    enum class Forward { kAll, kOwn, kFixed };
    // Zero means no limit.
    struct SendPolicy {
      double threshold = 0;
      double messages_per_second = 0;
      double bytes_per_second = 0;
      friend bool operator==(const SendPolicy&, const SendPolicy&) = default;
    };
    // One agent's own settings.
    struct Role {
      std::optional<std::vector<std::string>> decides;  // By default, every event.
      std::optional<std::vector<std::string>> listens;  // By default, every agent.
      // Under kFixed: for a neighbour, the agents whose data it gets besides this one's.
      std::map<std::string, std::vector<std::string>> passes;
      std::optional<SendPolicy> send;
      friend bool operator==(const Role&, const Role&) = default;
    };

    std::vector<std::string> events;
    Forward forward = Forward::kAll;
    SendPolicy send;  // Of an agent that has none of its own.
    std::map<std::string, Role> roles;
    friend bool operator==(const Sensing&, const Sensing&) = default;
  };

  // Whether the agents are models to start here, rather than running daemons.
  bool local() const { return agents.empty() || agents.front().address.empty(); }
  friend bool operator==(const Topology&, const Topology&) = default;

  std::vector<Agent> agents;  // In the order of the file, as are the links.
  std::vector<Link> links;
  std::map<std::string, std::string> owners;  // From a shared variable to an agent.
  // The other entries of `owners`, as agent and variable: copies that no link shares.
  std::set<std::pair<std::string, std::string>> unshared_owners;
  std::optional<Sensing> sensing;
};

// Reads a system file and checks its topology. A model's file (see IsModelFile) gives a system of
// one agent, named after the file without its extensions. No model is opened.
absl::StatusOr<Topology> ReadSystem(const std::filesystem::path& path);

// The same, where a lone model's agent needs a name that a config may hold.
absl::StatusOr<Topology> ReadStandingSystem(const std::filesystem::path& path);

// The system file of agents with models, and their links. Paths are written as they are, so give
// them relative to where it will be saved.
std::string ToYaml(const Topology& system);

// The value of a `certificate` key that pins a party: one file, or a list of them.
absl::StatusOr<std::vector<std::filesystem::path>> ReadPinnedFiles(const Yaml& value);

// Agents' names go into gRPC metadata, file names and "agent/name", so a file may give only up to
// 64 ASCII letters, digits, '_', '-' and '.', with no '-' or '.' first.
absl::Status CheckAgentName(std::string_view name);

}  // namespace sepset
