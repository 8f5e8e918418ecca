#include "coordinator/cluster/local_cluster.h"

#include <absl/time/clock.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <utility>
#include <vector>

#include "agent/daemon/config.h"
#include "common/base/file.h"
#include "common/base/input_file.h"
#include "common/base/output_file.h"
#include "common/base/paths.h"
#include "common/model/read_model.h"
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

std::string AddressOf(const fs::path& folder, const std::string& agent, const char* extension) {
  return "unix:" + SocketIn(folder, agent, extension).string();
}

bool IsRunning(const fs::path& folder, const std::string& agent) {
  return ConnectUnix(SocketIn(folder, agent, kControlSocket)).ok();
}

absl::Status CheckLocal(const System& system) {
  if (system.local()) return absl::OkStatus();
  return InvalidArgument("this system's agents are daemons that their vendors run, not models");
}

// Changes when the file does.
std::string Stamp(const fs::path& model) {
  std::error_code missing;
  return fmt::format("# The model's size and time: {} {}\n", fs::file_size(model, missing),
                     fs::last_write_time(model, missing).time_since_epoch().count());
}

// Each agent's config file, by name.
using Configs = std::vector<std::pair<std::string, std::string>>;

Configs MakeConfigs(const System& system, const fs::path& folder, int threads, bool storing) {
  Configs configs;
  const std::vector<Policy> policies = LocalPolicies(system);
  for (size_t i = 0; i < system.agents.size(); ++i) {
    const std::string& name = system.agents[i].name;
    AgentConfig config{.name = name,
                       .model = Anchored(system.agents[i].model),
                       .listen = AddressOf(folder, name, kControlSocket),
                       .consent = policies[i].consent,
                       .events = policies[i].events,
                       .owner = {.socket = SocketIn(folder, name, kOwnerSocket)},
                       .threads = threads,
                       .log = {.level = storing ? "info" : "off"}};
    if (storing) config.state = folder / (name + ".state");
    for (const auto& [neighbour, shared] : policies[i].shared) {
      config.neighbours[neighbour] = {.address = AddressOf(folder, neighbour, kControlSocket),
                                      .shared = shared};
    }
    configs.emplace_back(name, Stamp(config.model) + ToYaml(config));
  }
  return configs;
}

// Completes `charge`, and starts an agent for each config.
absl::StatusOr<std::unique_ptr<Warden>> Launch(const Configs& configs, const fs::path& folder,
                                               Warden::Charge charge) {
  std::error_code ignored;
  charge.program = fs::read_symlink("/proc/self/exe", ignored).parent_path() / "sepset-agent";
  for (const auto& [name, text] : configs) {
    charge.agents.push_back({name, ConfigIn(folder, name), folder / (name + ".log")});
  }
  SEPSET_ASSIGN_OR_RETURN(std::unique_ptr<Warden> warden, Warden::Create(std::move(charge)));
  for (const auto& [name, text] : configs) {
    SEPSET_RETURN_IF_ERROR(WriteText(ConfigIn(folder, name), text));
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

bool HasConfig(const fs::path& folder, const std::string& agent, const std::string& text) {
  return ReadText(ConfigIn(folder, agent), text.size() + 1).value_or("") == text;
}

absl::Status Changed(const std::string& agent, const fs::path& system_path) {
  return FailedPrecondition(
      "the model or the links of {} have changed since it was started; run `sepset up {}` again, "
      "which keeps the evidence",
      agent, system_path.string());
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

// Stops the agents that listen on these sockets, and returns how many did.
absl::StatusOr<int> StopAgents(const std::vector<fs::path>& sockets) {
  RaiseDescriptorLimit();
  std::vector<ListeningProcess> agents;
  for (const fs::path& socket : sockets) {
    SEPSET_ASSIGN_OR_RETURN(std::optional<ListeningProcess> agent, ListeningProcess::Find(socket));
    if (agent) agents.push_back(*std::move(agent));
  }
  if (SignalAndWait(agents, SIGTERM) || SignalAndWait(agents, SIGKILL)) return agents.size();
  return Unavailable("an agent in {} has not ended yet; try again",
                     sockets.front().parent_path().string());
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
                                                                  int threads) {
  SEPSET_RETURN_IF_ERROR(CheckLocal(system));
  std::string folder = RuntimeFolder() / "sepset-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return FileError("create", folder);
  std::unique_ptr<LocalCluster> cluster(new LocalCluster(system, folder));
  SEPSET_ASSIGN_OR_RETURN(
      cluster->warden_,
      Launch(MakeConfigs(system, folder, threads, /*storing=*/false), folder, {.folder = folder}));
  return cluster;
}

absl::StatusOr<std::unique_ptr<LocalCluster>> LocalCluster::Up(const System& system,
                                                               const fs::path& system_path,
                                                               int threads) {
  SEPSET_RETURN_IF_ERROR(CheckLocal(system));
  SEPSET_ASSIGN_OR_RETURN(const fs::path folder, ClusterFolder(system_path));
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) return FileError("create", folder);
  // Again, in case another user made it in between.
  SEPSET_RETURN_IF_ERROR(ClusterFolder(system_path).status());
  const FileDescriptor lock = Lock(folder);

  Configs missing;
  std::vector<fs::path> outdated;
  const Configs configs = MakeConfigs(system, folder, threads, /*storing=*/true);
  const std::vector<Policy> policies = LocalPolicies(system);
  for (size_t i = 0; i < configs.size(); ++i) {
    const auto& [name, text] = configs[i];
    if (IsRunning(folder, name)) {
      if (HasConfig(folder, name, text)) continue;
      // A slip in an edit must not stop agents that work.
      SEPSET_ASSIGN_OR_RETURN(const Model model, ReadModel(system.agents[i].model));
      SEPSET_RETURN_IF_ERROR(WithContext(name, CheckPolicy(policies[i], model)));
      outdated.push_back(SocketIn(folder, name, kControlSocket));
    }
    missing.push_back(configs[i]);
  }
  SEPSET_RETURN_IF_ERROR(StopAgents(outdated).status());
  // A failure must not cost the evidence that earlier agents stored.
  std::error_code ignored;
  const fs::path disposable = fs::is_empty(folder, ignored) ? folder : "";
  SEPSET_ASSIGN_OR_RETURN(const std::unique_ptr<Warden> warden,
                          Launch(missing, folder, {.folder = disposable, .releasable = true}));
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
    if (!fs::exists(ConfigIn(folder, agent.name), ignored)) return Changed(agent.name, system_path);
  }
  return std::unique_ptr<LocalCluster>(new LocalCluster(system, folder));
}

absl::Status LocalCluster::CheckCurrent(const System& system, const fs::path& system_path) const {
  SEPSET_ASSIGN_OR_RETURN(const AgentConfig first,
                          ReadAgentConfig(ConfigIn(folder_, system.agents.front().name)));
  for (const auto& [name, text] : MakeConfigs(system, folder_, first.threads, /*storing=*/true)) {
    if (!HasConfig(folder_, name, text)) return Changed(name, system_path);
  }
  return absl::OkStatus();
}

absl::StatusOr<int> LocalCluster::Down(const fs::path& system_path) {
  SEPSET_ASSIGN_OR_RETURN(const fs::path folder, ClusterFolder(system_path));
  const FileDescriptor lock = Lock(folder);
  if (!lock.valid()) return 0;
  std::vector<fs::path> sockets;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == kControlSocket) sockets.push_back(entry.path());
  }
  SEPSET_ASSIGN_OR_RETURN(const int stopped, StopAgents(sockets));
  fs::remove_all(folder, error);
  if (error) return FailedPrecondition("cannot remove {}: {}", folder.string(), error.message());
  return stopped;
}

}  // namespace sepset
