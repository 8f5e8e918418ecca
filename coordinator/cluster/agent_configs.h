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

// The address of one of an agent's sockets. `socket` is one of the two suffixes above.
std::string AddressIn(const std::filesystem::path& folder, const std::string& agent,
                      const char* socket);

struct ConfigFile {
  // The first line, a comment with the model file's size and modification time. Editing the model
  // changes it, and moving the model does not.
  std::string_view model_stamp() const { return std::string_view(text).substr(0, text.find('\n')); }

  std::string text;
  std::filesystem::path model;
  std::filesystem::path store;  // A name in the folder. Empty for an agent that stores nothing.
  int threads = 0;
};
using ConfigFiles = std::map<std::string, ConfigFile>;  // By agent.

ConfigFiles ReadConfigs(const std::filesystem::path& folder);

// For agents that store and log nothing.
ConfigFiles TemporaryConfigs(const Topology& system, const std::filesystem::path& folder,
                             int threads);

// For agents that have a store. Each keeps the store that it has in `earlier`. A renamed agent
// keeps its store too: it is recognised when exactly one agent with some model file has left the
// system, and exactly one with that file has joined.
ConfigFiles PersistentConfigs(const Topology& system, const std::filesystem::path& folder,
                              int threads, const ConfigFiles& earlier);

// The name of the agent in `configs` that has this store, or null.
const std::string* AgentWithStore(const ConfigFiles& configs, const std::filesystem::path& store);

}  // namespace sepset
