// The configs in a local cluster's folder. They are also its record of what each agent was started
// with, and of which store is whose.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "common/topology/system.h"

namespace sepset {

inline constexpr char kControlSocket[] = ".peer";
inline constexpr char kOwnerSocket[] = ".sock";

// "unix:" and the path of one of those.
std::string AddressIn(const std::filesystem::path& folder, const std::string& agent,
                      const char* socket);

struct ConfigFile {
  // Of the model's size and time, which change with an edit and survive a move.
  std::string_view stamp() const { return std::string_view(text).substr(0, text.find('\n')); }

  std::string text;
  std::filesystem::path model;
  std::filesystem::path store;  // A name in the folder. Empty for an agent that stores nothing.
  int threads = 0;
};
using ConfigFiles = std::map<std::string, ConfigFile>;  // By agent.

ConfigFiles ReadConfigs(const std::filesystem::path& folder);

// For agents that store and log nothing.
ConfigFiles ThrowawayConfigs(const Topology& system, const std::filesystem::path& folder,
                             int threads);

// An agent keeps the store that it has in `earlier`. One with a new name takes the store of the
// agent that had its model file and is no longer in the system, if each is the only such agent.
ConfigFiles StoringConfigs(const Topology& system, const std::filesystem::path& folder, int threads,
                           const ConfigFiles& earlier);

// The agent in `configs` whose store it is, or null.
const std::string* AgentWithStore(const ConfigFiles& configs, const std::filesystem::path& store);

}  // namespace sepset
