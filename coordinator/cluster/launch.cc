#include "coordinator/cluster/launch.h"

#include <cstdio>

#include "common/base/file.h"
#include "common/base/input_file.h"
#include "common/base/output_file.h"
#include "common/topology/cluster_folder.h"

namespace sepset {

namespace fs = std::filesystem;

absl::Status CheckLocal(const Topology& system) {
  if (system.local()) return absl::OkStatus();
  return InvalidArgument("this system's agents are daemons that their vendors run, not models");
}

absl::Status WriteConfig(const fs::path& folder, const std::string& agent,
                         const ConfigFile& config) {
  const fs::path path = ConfigIn(folder, agent);
  if (ReadText(path, config.text.size() + 1).value_or("") == config.text) return absl::OkStatus();
  // The old config says which store is the agent's, so a failed write must not cut it short.
  const fs::path draft = folder / ".draft";
  absl::Status written = WriteText(draft, config.text);
  if (written.ok() && rename(draft.c_str(), path.c_str()) != 0) written = FileError("write", path);
  if (!written.ok()) unlink(draft.c_str());
  return written;
}

absl::StatusOr<std::unique_ptr<Supervisor>> Launch(const ConfigFiles& configs,
                                                   const fs::path& folder,
                                                   Supervisor::Options options) {
  std::error_code ignored;
  options.program = fs::read_symlink("/proc/self/exe", ignored).parent_path() / "sepset-agent";
  for (const auto& [name, config] : configs) {
    options.agents.push_back({name, ConfigIn(folder, name), LogIn(folder, name)});
  }
  SEPSET_ASSIGN_OR_RETURN(std::unique_ptr<Supervisor> supervisor,
                          Supervisor::Create(std::move(options)));
  for (const auto& [name, config] : configs) {
    SEPSET_RETURN_IF_ERROR(WriteConfig(folder, name, config));
  }
  SEPSET_RETURN_IF_ERROR(supervisor->StartAgents());
  return supervisor;
}

}  // namespace sepset
