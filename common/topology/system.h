// The system file: which agents there are and what they share. See docs/system-file.md.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "sepset/topology.h"

namespace sepset {

class Yaml;

// Reads a system file and checks its topology. A model's file (see IsModelFile) gives a system of
// one agent, named after the file without its extensions. No model is opened. Paths, and that of
// a "unix:" address, are resolved against the folder of the file, and each link's names are sorted.
absl::StatusOr<Topology> ReadSystem(const std::filesystem::path& path);

// The same for a system file's text, whose paths are relative to the working folder.
absl::StatusOr<Topology> ParseSystem(const std::string& text);

// The same, where a lone model's agent needs a name that a config may hold.
absl::StatusOr<Topology> ReadStandingSystem(const std::filesystem::path& path);

// The system file of agents with models, and their links. Paths are written as they are, so give
// them relative to where it will be saved.
std::string ToYaml(const Topology& system);

// All of a topology whose agents are models, as JSON that ParseSystem reads back.
std::string ToJson(const Topology& system);

// The value of a `certificate` key that pins a party: one file, or a list of them.
absl::StatusOr<std::vector<std::filesystem::path>> ReadPinnedFiles(const Yaml& value);

// Agents' names go into gRPC metadata, file names and "agent/name", so a file may give only up to
// 64 ASCII letters, digits, '_', '-' and '.', with no '-' or '.' first.
absl::Status CheckAgentName(std::string_view name);

}  // namespace sepset
