#include "coordinator/cluster/up_down.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <vector>

#include "agent/base/policy.h"
#include "common/base/file.h"
#include "common/grpc/unix_socket.h"
#include "common/model/read_model.h"
#include "common/topology/cluster_folder.h"
#include "coordinator/cluster/agent_configs.h"
#include "coordinator/cluster/agent_process.h"
#include "coordinator/cluster/launch.h"
#include "coordinator/cluster/other_clusters.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

using Other = OtherCluster::Kind;

// Locks the folder against other `up` and `down` commands. The descriptor is invalid if the folder
// does not exist and `create` is false.
absl::StatusOr<FileDescriptor> LockFolder(const fs::path& folder, bool create) {
  while (true) {
    if (create && mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
      return FileError("create", folder);
    }
    SEPSET_RETURN_IF_ERROR(CheckPrivate(folder));
    FileDescriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!lock.valid() && errno != ENOENT) return FileError("open", folder);
    if (!lock.valid() && !create) return lock;
    TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX));
    // The command that held the lock may have removed the folder.
    struct stat locked{};
    struct stat named{};
    if (fstat(lock.get(), &locked) == 0 && stat(folder.c_str(), &named) == 0 &&
        locked.st_ino == named.st_ino) {
      return lock;
    }
  }
}

// Fails if the system already has a cluster whose folder was removed or whose system file has
// moved. A new cluster would lack that one's evidence, and leave it running.
absl::Status CheckNoDisplacedCluster(const fs::path& folder, const fs::path& system_path,
                                     const Notify& notify) {
  if (!ListAgentProcesses(folder).empty()) {
    return FailedPrecondition(
        "the agents of {0} are running, but {1} has been removed, with their stored evidence; run "
        "`sepset down {0}` first",
        system_path.string(), folder.string());
  }
  for (const OtherCluster& other : ClustersOfOtherFiles(folder, system_path)) {
    if (other.kind == Other::kMoved) return FailedPrecondition("{}", other.description);
    if (other.kind != Other::kUnrelated) notify(other.description);
  }
  return absl::OkStatus();
}

// Works out which agents to stop and start so that a cluster matches a system, and does so.
class ClusterUpdate {
 public:
  ClusterUpdate(const Topology& system, const fs::path& folder, int threads)
      : system_(system),
        folder_(folder),
        earlier_(ReadConfigs(folder)),
        wanted_(PersistentConfigs(system, folder, threads, earlier_)),
        processes_(ListAgentProcesses(folder)) {
    std::set<std::string> running;
    std::set<std::string> unusable;
    for (const AgentProcess& process : processes_) {
      if (!running.insert(process.name).second || process.suspended) unusable.insert(process.name);
    }
    for (const auto& [name, config] : earlier_) {
      const bool control = ConnectUnix(SocketIn(folder, name, kControlSocket)).ok();
      const bool owner = ConnectUnix(SocketIn(folder, name, kOwnerSocket)).ok();
      if (control || owner) running.insert(name);
      if (!control || !owner) unusable.insert(name);
    }
    for (const auto& [name, config] : wanted_) {
      const auto had = earlier_.find(name);
      if (had == earlier_.end() || had->second.text != config.text || unusable.contains(name)) {
        starting_[name] = config;
      }
      if (std::error_code ignored; fs::exists(folder / config.store, ignored)) {
        with_store_.insert(name);
      }
    }
    for (const std::string& name : running) {
      if (starting_.contains(name) || !wanted_.contains(name)) stopping_.insert(name);
    }
  }

  // If `new_folder` is true, a failure removes the folder.
  absl::Status Apply(const fs::path& system_path, bool new_folder, const Notify& notify) const {
    if (!stopping_.empty()) SEPSET_RETURN_IF_ERROR(CheckModels());
    SEPSET_RETURN_IF_ERROR(Stop());
    absl::Status started = Start(system_path, new_folder);
    if (!started.ok()) {
      if (const absl::Status undone = Undo(); !undone.ok()) {
        notify(
            fmt::format("these agents are now stopped, and keep their evidence for the next "
                        "`sepset up`: {}",
                        fmt::join(stopping_, ", ")));
      }
      return started;
    }
    for (const auto& [name, config] : earlier_) {
      if (!wanted_.contains(name)) RemoveFilesOf(name);
    }
    ReportEvidenceChanges(notify);
    return absl::OkStatus();
  }

 private:
  // Runs before any agent is stopped, so that a mistake in an edited model leaves them running.
  absl::Status CheckModels() const {
    const std::vector<Policy> policies = LocalPolicies(system_);
    for (size_t i = 0; i < policies.size(); ++i) {
      const Topology::Agent& agent = system_.agents[i];
      if (!starting_.contains(agent.name)) continue;
      SEPSET_ASSIGN_OR_RETURN(const Model model, ReadModel(agent.model));
      SEPSET_RETURN_IF_ERROR(WithContext(agent.name, CheckPolicy(policies[i], model)));
    }
    return absl::OkStatus();
  }

  absl::Status Stop() const {
    std::vector<AgentProcess> processes = processes_;
    std::erase_if(processes,
                  [&](const auto& process) { return !stopping_.contains(process.name); });
    std::vector<fs::path> sockets;
    for (const std::string& name : stopping_) {
      for (const char* socket : {kControlSocket, kOwnerSocket}) {
        sockets.push_back(SocketIn(folder_, name, socket));
      }
    }
    return StopAgents(processes, sockets).status();
  }

  absl::Status Start(const fs::path& system_path, bool new_folder) const {
    SEPSET_ASSIGN_OR_RETURN(
        const std::unique_ptr<Supervisor> supervisor,
        Launch(starting_, folder_, {.folder = new_folder ? folder_ : "", .releasable = true}));
    SEPSET_RETURN_IF_ERROR(RecordSystemFile(folder_, system_path));
    supervisor->Release();
    return absl::OkStatus();
  }

  // Keeps the agent's store.
  void RemoveFilesOf(const std::string& agent) const {
    for (const fs::path& file :
         {ConfigIn(folder_, agent), LogIn(folder_, agent), SocketIn(folder_, agent, kControlSocket),
          SocketIn(folder_, agent, kOwnerSocket)}) {
      unlink(file.c_str());
    }
  }

  // Restores the earlier configs and restarts the agents that were stopped. Call it after Start has
  // failed, when the supervisor has already killed the new agents.
  absl::Status Undo() const {
    absl::Status restored;
    for (const auto& [name, config] : starting_) {
      if (earlier_.contains(name)) {
        restored.Update(WriteConfig(folder_, name, earlier_.at(name)));
        continue;
      }
      RemoveFilesOf(name);
      std::error_code ignored;
      if (!with_store_.contains(name)) fs::remove_all(folder_ / config.store, ignored);
    }
    if (stopping_.empty()) return absl::OkStatus();
    SEPSET_RETURN_IF_ERROR(restored);
    ConfigFiles stopped = earlier_;
    std::erase_if(stopped, [&](const auto& entry) { return !stopping_.contains(entry.first); });
    SEPSET_ASSIGN_OR_RETURN(const std::unique_ptr<Supervisor> supervisor,
                            Launch(stopped, folder_, {.releasable = true}));
    supervisor->Release();
    return absl::OkStatus();
  }

  // Tells the user about each agent whose evidence was dropped, restored, or may no longer fit.
  void ReportEvidenceChanges(const Notify& notify) const {
    for (const auto& [name, config] : earlier_) {
      if (wanted_.contains(name) || AgentWithStore(wanted_, config.store) != nullptr) continue;
      notify(
          fmt::format("{} is no longer in the system, so it has been stopped and its evidence "
                      "no longer counts; its store stays in {} until `sepset down`",
                      name, (folder_ / config.store).string()));
    }
    std::vector<std::string> changed_models;
    for (const auto& [name, config] : starting_) {
      const std::string* before = AgentWithStore(earlier_, config.store);
      if (before == nullptr) {
        if (with_store_.contains(name)) notify(name + " has the evidence that it stored earlier");
      } else if (!with_store_.contains(name)) {
        notify(fmt::format("the store of {} has been removed, so it has no evidence", name));
      } else {
        if (*before != name) {
          notify(fmt::format("{} is now {}, and keeps its evidence", *before, name));
        }
        if (earlier_.at(*before).model_stamp() != config.model_stamp()) {
          changed_models.push_back(name);
        }
      }
    }
    if (changed_models.empty()) return;
    notify(
        fmt::format("the model has changed for {}; evidence is kept, but counts only if the new "
                    "model has its variable and states",
                    fmt::join(changed_models, ", ")));
  }

  const Topology& system_;
  const fs::path folder_;
  const ConfigFiles earlier_;
  const ConfigFiles wanted_;
  const std::vector<AgentProcess> processes_;
  ConfigFiles starting_;
  std::set<std::string> stopping_;
  std::set<std::string> with_store_;  // The wanted agents whose store exists already.
};

// For when `down` has found nothing to stop. That is no failure, so a script may call it twice,
// unless the path is wrong or the cluster seems to be somewhere else.
absl::Status CheckNoClusterElsewhere(const fs::path& folder, const fs::path& path,
                                     const Notify& notify) {
  const std::string nothing = fmt::format("nothing was stopped, as {} has no cluster in {}",
                                          path.string(), folder.parent_path().string());
  for (const OtherCluster& other : ClustersOfSameFile(folder, path)) {
    // Between root and another user, the cause is likely to be sudo.
    if (other.kind == Other::kOtherRuntimeFolder || geteuid() == 0 ||
        ParseClusterName(other.folder)->user == 0) {
      return FailedPrecondition("{}\n{}", nothing, other.description);
    }
    notify(other.description);
  }
  for (const OtherCluster& other : ClustersOfOtherFiles(folder, path)) {
    if (other.kind == Other::kMoved) {
      return FailedPrecondition("{}\n{}", nothing, other.description);
    }
    notify(other.description);
  }
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_directory(path, ignored)) return absl::OkStatus();
  return NotFound("{}, and there is no such file", nothing);
}

}  // namespace

absl::StatusOr<fs::path> StartCluster(const Topology& system, const fs::path& system_path,
                                      int threads, const Notify& notify) {
  SEPSET_RETURN_IF_ERROR(CheckLocal(system));
  SEPSET_ASSIGN_OR_RETURN(fs::path folder, ClusterFolder(system_path));
  SEPSET_ASSIGN_OR_RETURN(const FileDescriptor lock, LockFolder(folder, /*create=*/true));
  std::error_code ignored;
  const bool new_folder = fs::is_empty(folder, ignored);
  absl::Cleanup remove_if_empty = [&] { rmdir(folder.c_str()); };
  for (const OtherCluster& other : ClustersOfSameFile(folder, system_path)) {
    if (new_folder && other.kind == Other::kOtherRuntimeFolder) {
      return FailedPrecondition("{}", other.description);
    }
    notify(other.description);
  }
  if (new_folder) SEPSET_RETURN_IF_ERROR(CheckNoDisplacedCluster(folder, system_path, notify));
  // From here on the supervisor clears up, and the path may then be another command's.
  std::move(remove_if_empty).Cancel();
  SEPSET_RETURN_IF_ERROR(
      ClusterUpdate(system, folder, threads).Apply(system_path, new_folder, notify));
  return folder;
}

absl::StatusOr<StoppedCluster> StopCluster(const fs::path& path, const Notify& notify) {
  // A shell's completion adds a slash to a folder's name.
  const fs::path bare = path.has_filename() ? path : path.parent_path();
  const std::optional<ClusterName> named = ParseClusterName(bare);
  if (named && named->user != geteuid()) {
    return PermissionDenied("{} is a cluster of the user with id {}, who alone can stop it",
                            path.string(), named->user);
  }
  StoppedCluster cluster{.folder = bare};
  if (!named) {
    SEPSET_ASSIGN_OR_RETURN(cluster.folder, ClusterFolder(path));
  }
  const fs::path& folder = cluster.folder;
  SEPSET_ASSIGN_OR_RETURN(const FileDescriptor lock, LockFolder(folder, /*create=*/false));
  cluster.folder_existed = lock.valid();

  std::vector<fs::path> sockets;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::path extension = entry.path().extension();
    if (extension == kControlSocket || extension == kOwnerSocket) sockets.push_back(entry.path());
  }
  std::error_code ignored;
  SEPSET_ASSIGN_OR_RETURN(cluster.agents_stopped,
                          StopAgents(ListAgentProcesses(fs::absolute(folder, ignored)), sockets));
  if (cluster.folder_existed) {
    fs::remove_all(folder, error);
    if (error) return FailedPrecondition("cannot remove {}: {}", folder.string(), error.message());
  } else if (cluster.agents_stopped == 0) {
    if (named) return NotFound("nothing was stopped, as there is no cluster in {}", path.string());
    SEPSET_RETURN_IF_ERROR(CheckNoClusterElsewhere(folder, path, notify));
    return cluster;
  }
  if (named) return cluster;
  for (const OtherCluster& other : ClustersOfSameFile(folder, path)) notify(other.description);
  return cluster;
}

}  // namespace sepset
