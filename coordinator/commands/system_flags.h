// The options by which a subcommand finds a system's agents.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/cli/command_line.h"
#include "common/cli/progress.h"
#include "coordinator/fleet/compile.h"
#include "coordinator/fleet/fleet.h"

namespace sepset {

inline constexpr char kCoordinatorKey[] = "coordinator.key";
inline constexpr char kCoordinatorCertificate[] = "coordinator.crt";

// Each Options function returns a command's `own` options together with these flags.
struct SystemFlags {
  std::vector<Option> Options(std::vector<Option> own);
  // Adds the options of a command that starts agents of its own.
  std::vector<Option> StartOptions(std::vector<Option> own);

  Fleet::Options FleetOptions() const;
  absl::StatusOr<std::unique_ptr<Fleet>> Attach(bool must_be_current = false) const;

  std::string file;
  std::string key;
  std::string certificate;
  absl::Duration timeout = Fleet::Options().timeout;
  bool in_process = false;
  int threads = 0;
};

struct CompileFlags : SystemFlags {
  std::vector<Option> MethodOptions(std::vector<Option> own);
  // `progress` must outlive the result.
  CompileOptions Compilation(CompileOptions::Goal goal, Progress& progress) const;

  std::string method = "minimal";
  std::string root;
};

}  // namespace sepset
