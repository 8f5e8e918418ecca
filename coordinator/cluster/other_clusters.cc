#include "coordinator/cluster/other_clusters.h"

#include <unistd.h>

#include <cstdlib>
#include <set>

#include "common/base/input_file.h"
#include "common/base/output_file.h"
#include "common/topology/cluster_folder.h"
#include "coordinator/cluster/agent_configs.h"
#include "coordinator/cluster/agent_process.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

// The file that holds the system file's path. It cannot clash with an agent's files, since no
// agent's name starts with a dot.
constexpr char kSystemRecord[] = ".system";

bool IsGone(const fs::path& path) {
  std::error_code error;
  return fs::status(path, error).type() == fs::file_type::not_found;
}

bool IsIsolated(const fs::path& folder) {
  return folder.parent_path().filename().string().starts_with("sepset-");
}

// The folders of all running agents, and any folder called `name` in the usual runtime folders,
// since a cluster's agents may have died.
std::set<fs::path> CandidateFolders(const fs::path& name) {
  std::set<fs::path> folders;
  for (const AgentProcess& agent : ListAgentProcesses()) folders.insert(agent.folder);
  std::vector<fs::path> places = {fmt::format("/run/user/{}", geteuid()), "/tmp"};
  if (const char* temporary = std::getenv("TMPDIR")) places.emplace_back(temporary);
  for (const fs::path& place : places) {
    std::error_code missing;
    const fs::path folder = fs::canonical(place / name, missing);
    if (!missing && CheckPrivate(folder).ok() && !ReadConfigs(folder).empty())
      folders.insert(folder);
  }
  return folders;
}

OtherCluster::Kind KindOf(const fs::path& folder, const fs::path& recorded,
                          const std::set<std::string_view>& stamps) {
  using enum OtherCluster::Kind;
  if (!recorded.empty() && !IsGone(recorded)) return kUnrelated;
  for (const auto& [name, config] : ReadConfigs(folder)) {
    if (!stamps.contains(config.model_stamp())) continue;
    return recorded.empty() && !IsGone(config.model) ? kSameModels : kMoved;
  }
  return recorded.empty() ? kUnrelated : kAbandoned;
}

}  // namespace

absl::Status RecordSystemFile(const fs::path& folder, const fs::path& system_path) {
  std::error_code unreachable;
  return WriteText(folder / kSystemRecord, fs::canonical(system_path, unreachable).native());
}

std::vector<OtherCluster> ClustersOfSameFile(const fs::path& folder, const fs::path& system_path) {
  std::error_code ignored;
  const fs::path own_folder = fs::weakly_canonical(folder, ignored);
  const std::optional<ClusterName> own = ParseClusterName(folder);
  if (!own || IsIsolated(own_folder)) return {};
  std::vector<OtherCluster> clusters;
  for (const fs::path& other : CandidateFolders(folder.filename())) {
    const std::optional<ClusterName> name = ParseClusterName(other);
    if (!name || name->hash != own->hash || other == own_folder || IsIsolated(other)) continue;
    if (name->user != own->user) {
      clusters.push_back({OtherCluster::Kind::kOtherUser, other,
                          fmt::format("the user with id {} has a cluster of {} in {}, which only "
                                      "that user can reach or stop",
                                      name->user, system_path.string(), other.string())});
      continue;
    }
    const std::string advice = IsGone(other) ? ", which has been removed"
                                             : fmt::format("; set XDG_RUNTIME_DIR={} to use it",
                                                           other.parent_path().string());
    clusters.push_back(
        {OtherCluster::Kind::kOtherRuntimeFolder, other,
         fmt::format("a cluster of {0} was started in {1}{2}; `sepset down {1}` stops it",
                     system_path.string(), other.string(), advice)});
  }
  return clusters;
}

std::vector<OtherCluster> ClustersOfOtherFiles(const fs::path& folder,
                                               const fs::path& system_path) {
  constexpr size_t kMaxPathBytes = 1 << 16;
  const ConfigFiles configs =
      TemporaryConfigs(ReadStandingSystem(system_path).value_or(Topology()), folder, /*threads=*/0);
  std::set<std::string_view> stamps;
  for (const auto& [name, config] : configs) {
    if (!IsGone(config.model)) stamps.insert(config.model_stamp());
  }
  std::vector<OtherCluster> clusters;
  std::error_code unreadable;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(folder.parent_path(), unreadable)) {
    const fs::path& other = entry.path();
    if (other == folder || !ParseClusterName(other) || !CheckPrivate(other).ok()) continue;
    const fs::path recorded = ReadText(other / kSystemRecord, kMaxPathBytes).value_or("");
    const OtherCluster::Kind kind = KindOf(other, recorded, stamps);
    std::string origin = recorded.empty() ? "another system file" : recorded.string();
    if (kind == OtherCluster::Kind::kAbandoned) origin += ", which has gone";
    if (kind == OtherCluster::Kind::kSameModels) origin += " with the same models";
    if (kind == OtherCluster::Kind::kMoved) {
      origin += fmt::format(", which seems to have moved to {}; move it back to keep the evidence",
                            system_path.string());
    }
    clusters.push_back({kind, other,
                        fmt::format("a cluster was started from {}; `sepset down {}` stops it",
                                    origin, other.string())});
  }
  return clusters;
}

}  // namespace sepset
