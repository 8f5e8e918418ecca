#include "coordinator/cluster/local_cluster.h"

#include <absl/time/clock.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <utility>
#include <vector>

#include "agent/daemon/config.h"
#include "common/base/input_file.h"
#include "common/rpc/unix_socket.h"
#include "common/topology/cluster_folder.h"
#include "coordinator/cluster/listening_process.h"
#include "coordinator/cluster/warden.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

constexpr char kControlSocket[] = ".peer";
constexpr char kOwnerSocket[] = ".sock";
// For an agent to stop of its own accord, and then for the kernel to end it.
constexpr absl::Duration kStopTime = absl::Seconds(5);

// A long name is hashed, since the whole path must fit in a socket's address.
fs::path SocketOf(const fs::path& folder, const std::string& agent, const char* extension) {
  if (agent.size() <= 20) return folder / (agent + extension);
  return folder / fmt::format("{:016x}{}", std::hash<std::string>()(agent), extension);
}

std::string AddressOf(const fs::path& folder, const std::string& agent, const char* extension) {
  return "unix:" + SocketOf(folder, agent, extension).string();
}

fs::path ConfigOf(const fs::path& folder, const std::string& agent) {
  return folder / (agent + ".yaml");
}

bool IsRunning(const fs::path& folder, const std::string& agent) {
  return ConnectUnix(SocketOf(folder, agent, kControlSocket)).ok();
}

absl::Status CheckLocal(const System& system) {
  if (system.local()) return absl::OkStatus();
  return InvalidArgument("this system's agents are daemons that their vendors run, not models");
}

// The same from any working folder. The file's own name stays, since it gives the format.
fs::path Resolve(const fs::path& model) {
  std::error_code error;
  const fs::path absolute = fs::absolute(model, error);
  const fs::path folder = fs::canonical(absolute.parent_path(), error);
  return error ? absolute : folder / model.filename();
}

// Each agent's config file, by name.
using Configs = std::vector<std::pair<std::string, std::string>>;

Configs MakeConfigs(const System& system, const fs::path& folder,
                    const LocalCluster::Options& options, bool storing) {
  Configs configs;
  const std::vector<Policy> policies = LocalPolicies(system);
  for (size_t i = 0; i < system.agents.size(); ++i) {
    const std::string& name = system.agents[i].name;
    AgentConfig config{.name = name,
                       .model = Resolve(system.agents[i].model),
                       .listen = AddressOf(folder, name, kControlSocket),
                       .consent = policies[i].consent,
                       .events = policies[i].events,
                       .owner = {.socket = SocketOf(folder, name, kOwnerSocket)},
                       .threads = options.threads,
                       .memory_limit_bytes = static_cast<double>(options.memory),
                       .log = {.level = storing ? "info" : "off"}};
    if (storing) config.state = folder / (name + ".state");
    for (const auto& [neighbour, shared] : policies[i].shared) {
      config.neighbours[neighbour] = {.address = AddressOf(folder, neighbour, kControlSocket),
                                      .shared = shared};
    }
    configs.emplace_back(name, ToYaml(config));
  }
  return configs;
}

// Completes `charge`, and starts an agent for each config.
absl::StatusOr<std::unique_ptr<Warden>> Launch(const Configs& configs, const fs::path& folder,
                                               Warden::Charge charge) {
  if (charge.program.empty()) {
    std::error_code ignored;
    charge.program = fs::read_symlink("/proc/self/exe", ignored).parent_path() / "sepset-agent";
  }
  for (const auto& [name, text] : configs) {
    charge.agents.push_back({name, ConfigOf(folder, name), folder / (name + ".log")});
  }
  SEPSET_ASSIGN_OR_RETURN(std::unique_ptr<Warden> warden, Warden::Create(std::move(charge)));
  for (const auto& [name, text] : configs) {
    const fs::path file = ConfigOf(folder, name);
    if (!(std::ofstream(file) << text << std::flush)) {
      return FailedPrecondition("cannot write {}: {}", file.string(), SystemError());
    }
  }
  SEPSET_RETURN_IF_ERROR(warden->StartAgents());
  return warden;
}

// Keeps other `up` and `down` commands out. Invalid if there is no such folder.
FileDescriptor Lock(const fs::path& folder) {
  FileDescriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock.valid()) TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX));
  return lock;
}

absl::Status CannotCreate(const fs::path& folder) {
  return FailedPrecondition("cannot create {}: {}", folder.string(), SystemError());
}

absl::Status Changed(const std::string& agent, const fs::path& system_path) {
  return FailedPrecondition(
      "{0} is up, but with other settings for {1}; run `sepset down {0}`, then `sepset up {0}`",
      system_path.string(), agent);
}

absl::StatusOr<std::vector<ListeningProcess>> FindAgents(const fs::path& folder) {
  std::vector<ListeningProcess> agents;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() != kControlSocket) continue;
    SEPSET_ASSIGN_OR_RETURN(std::optional<ListeningProcess> agent,
                            ListeningProcess::Find(entry.path()));
    if (agent) agents.push_back(*std::move(agent));
  }
  return agents;
}

// Returns whether all the agents have ended.
bool SignalAndWait(const std::vector<ListeningProcess>& agents, int number) {
  for (const ListeningProcess& agent : agents) {
    agent.Signal(number);
    agent.Signal(SIGCONT);
  }
  const absl::Time deadline = absl::Now() + kStopTime;
  return std::ranges::all_of(agents, [&](const auto& agent) { return agent.AwaitExit(deadline); });
}

}  // namespace

LocalCluster::LocalCluster(const System& system, fs::path folder) : folder_(std::move(folder)) {
  for (const System::Agent& agent : system.agents) {
    control_endpoints_[agent.name] = {AddressOf(folder_, agent.name, kControlSocket)};
    owner_endpoints_[agent.name] = {AddressOf(folder_, agent.name, kOwnerSocket)};
  }
}

LocalCluster::~LocalCluster() = default;

absl::StatusOr<std::unique_ptr<LocalCluster>> LocalCluster::Start(const System& system,
                                                                  const Options& options) {
  SEPSET_RETURN_IF_ERROR(CheckLocal(system));
  std::string folder = RuntimeFolder() / "sepset-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return CannotCreate(folder);
  std::unique_ptr<LocalCluster> cluster(new LocalCluster(system, folder));
  SEPSET_ASSIGN_OR_RETURN(cluster->warden_,
                          Launch(MakeConfigs(system, folder, options, /*storing=*/false), folder,
                                 {.program = options.program, .folder = folder}));
  return cluster;
}

absl::StatusOr<std::unique_ptr<LocalCluster>> LocalCluster::Up(const System& system,
                                                               const fs::path& system_path,
                                                               const Options& options) {
  SEPSET_RETURN_IF_ERROR(CheckLocal(system));
  SEPSET_ASSIGN_OR_RETURN(const fs::path folder, ClusterFolder(system_path));
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) return CannotCreate(folder);
  // Again, in case another user made it in between.
  SEPSET_RETURN_IF_ERROR(ClusterFolder(system_path).status());
  const FileDescriptor lock = Lock(folder);

  Configs missing;
  for (auto& [name, text] : MakeConfigs(system, folder, options, /*storing=*/true)) {
    if (!IsRunning(folder, name)) {
      missing.emplace_back(name, std::move(text));
    } else if (ReadText(ConfigOf(folder, name), text.size() + 1).value_or("") != text) {
      return Changed(name, system_path);
    }
  }
  // A failure must not cost the evidence that earlier agents stored.
  std::error_code ignored;
  const fs::path disposable = fs::is_empty(folder, ignored) ? folder : "";
  SEPSET_ASSIGN_OR_RETURN(
      const std::unique_ptr<Warden> warden,
      Launch(missing, folder,
             {.program = options.program, .folder = disposable, .releasable = true}));
  warden->Release();
  return std::unique_ptr<LocalCluster>(new LocalCluster(system, folder));
}

absl::StatusOr<std::unique_ptr<LocalCluster>> LocalCluster::Attach(const System& system,
                                                                   const fs::path& system_path) {
  SEPSET_ASSIGN_OR_RETURN(const fs::path folder, ClusterFolder(system_path));
  if (std::ranges::none_of(system.agents,
                           [&](const auto& agent) { return IsRunning(folder, agent.name); })) {
    return FailedPrecondition("the agents of {0} are not running; run `sepset up {0}`",
                              system_path.string());
  }
  for (const System::Agent& agent : system.agents) {
    std::error_code ignored;
    if (!fs::exists(ConfigOf(folder, agent.name), ignored)) return Changed(agent.name, system_path);
  }
  return std::unique_ptr<LocalCluster>(new LocalCluster(system, folder));
}

absl::StatusOr<int> LocalCluster::Down(const fs::path& system_path) {
  SEPSET_ASSIGN_OR_RETURN(const fs::path folder, ClusterFolder(system_path));
  const FileDescriptor lock = Lock(folder);
  if (!lock.valid()) return 0;
  RaiseDescriptorLimit();
  SEPSET_ASSIGN_OR_RETURN(const std::vector<ListeningProcess> agents, FindAgents(folder));
  if (!SignalAndWait(agents, SIGTERM) && !SignalAndWait(agents, SIGKILL)) {
    return Unavailable("an agent in {} has not ended yet; try again", folder.string());
  }
  std::error_code error;
  fs::remove_all(folder, error);
  if (error) return FailedPrecondition("cannot remove {}: {}", folder.string(), error.message());
  return agents.size();
}

}  // namespace sepset
