// Which agents a system has and what they share: the contents of a system file, as plain data.
// docs/system-file.md explains each part.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sepset {

struct Topology {
  // An agent has a model's file, or else the address of its running daemon.
  struct Agent {
    std::string name;
    std::filesystem::path model;
    std::string address;
    std::vector<std::filesystem::path> certificates;  // It may present any of them.
    friend bool operator==(const Agent&, const Agent&) = default;
  };
  struct Link {
    std::string a, b;
    std::vector<std::string> shared;  // The d-sepset. Empty in a sensing system.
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

}  // namespace sepset
