#include "agent/daemon/daemon.h"

#include <future>
#include <map>
#include <mutex>
#include <optional>

#include "agent/agent.h"
#include "agent/daemon/changes.h"
#include "agent/daemon/credentials.h"
#include "agent/daemon/reporter.h"
#include "agent/daemon/sqlite_store.h"
#include "agent/daemon/watch.h"
#include "common/base/clock.h"
#include "common/base/threads.h"
#include "common/model/read_model.h"

namespace sepset {
namespace {

using Role = Caller::Role;

constexpr std::chrono::seconds kMaintenancePeriod(1);
constexpr absl::Duration kMaintenanceTimeout = absl::Seconds(30);
// Lets a call that is nearly done, such as an observation being flushed, send its answer.
constexpr absl::Duration kShutdownGrace = absl::Milliseconds(200);

class GrpcDaemon : public Daemon {
 public:
  explicit GrpcDaemon(const AgentConfig& config) : config_(config), log_(config.name, config.log) {
    for (const auto& [name, neighbour] : config.neighbours) due_.try_emplace(name);
    if (config.threads > 0) thread_limit_.emplace(config.threads);
  }

  ~GrpcDaemon() override {
    BeginStopping();
    for (const std::future<void>& task : tasks_) task.wait();
    metrics_.reset();  // A scrape calls the agent.
  }

  absl::Status Load() {
    SEPSET_ASSIGN_OR_RETURN(credentials_, LoadCredentials(config_));
    for (const std::string& warning : credentials_.warnings) {
      log_.Write(Log::Level::kWarning, "a party cannot connect", {{"cause", warning}});
    }
    SEPSET_ASSIGN_OR_RETURN(Model model, ReadModel(config_.model));
    SEPSET_RETURN_IF_ERROR(CheckPolicy(PolicyOf(config_), model));
    if (config_.state) {
      SEPSET_ASSIGN_OR_RETURN(store_, OpenSqliteStore(*config_.state));
      SEPSET_ASSIGN_OR_RETURN(audit_, Audit::Open(*config_.state));
    }
    if (!config_.metrics.empty()) metrics_ = std::make_unique<Metrics>([this] { return Status(); });
    reporter_.emplace(&log_, audit_.get(), metrics_.get());
    SEPSET_ASSIGN_OR_RETURN(
        peers_, GrpcTransport::Create({Role::kNeighbour, config_.name}, credentials_.neighbours,
                                      credentials_.identity));
    SEPSET_ASSIGN_OR_RETURN(agent_, Agent::Create(std::move(model), Options()));
    AddRoutes();
    return absl::OkStatus();
  }

  absl::Status Start() override {
    if (metrics_) SEPSET_RETURN_IF_ERROR(metrics_->Listen(config_.metrics));
    SEPSET_RETURN_IF_ERROR(
        Listen(config_.listen, {Role::kNeighbour, Role::kCoordinator}, credentials_.public_pins));
    if (!config_.owner.listen.empty()) {
      SEPSET_RETURN_IF_ERROR(Listen(config_.owner.listen, {Role::kOwner}, credentials_.owner_pins));
    }
    // Last, so that an agent that answers its owner is up for everyone.
    SEPSET_RETURN_IF_ERROR(Listen("unix:" + config_.owner.socket.string(), {Role::kOwner}, {}));
    const bool sensing = !config_.events.empty();
    for (const auto& entry : due_) {
      if (sensing) Spawn([this, &entry] { SendUntilStopped(entry.first, entry.second); });
    }
    if (store_ || config_.live || sensing) {
      // Apart, so that waiting for a dead neighbour holds up no news for the others.
      Spawn([this] { PublishUntilStopped(); });
      Spawn([this] { MaintainUntilStopped(); });
    }
    return absl::OkStatus();
  }

  void Stop(absl::Duration patience) override {
    const auto deadline = std::chrono::steady_clock::now() + absl::ToChronoMilliseconds(patience);
    BeginStopping();
    for (const std::future<void>& task : tasks_) {
      if (task.wait_until(deadline) == std::future_status::ready) continue;
      log_.Write(Log::Level::kWarning, "stopped in the middle of a computation");
      return;
    }
    // The transport has been shut down, so all that is left to do is to store beliefs.
    if (store_) agent_->Publish(SteadyNow() + patience).IgnoreError();
    log_.Write(Log::Level::kInfo, "stopped");
  }

 private:
  AgentOptions Options() {
    return {
        .name = config_.name,
        .policy = PolicyOf(config_),
        .peers = peers_.get(),
        .store = store_.get(),
        .memory_limit_bytes = config_.memory_limit_bytes,
        .live = config_.live,
        .on_sent = std::bind_front(&Reporter::OnSent, &*reporter_),
        .on_change = [this] { changes_.Notify(); },
        .on_due = [this](std::string_view neighbour) { due_.find(neighbour)->second.Notify(); }};
  }

  void AddRoutes() {
    agent_->AddRoutes(agent_routes_);
    routes_ = agent_routes_;
    routes_.AddStream<v1::WatchRequest>([this](const CallContext& context, ServerStream& stream) {
      return ServeWatch(agent_routes_, changes_, context, stream);
    });
    routes_.AddUnary<v1::GetHealthRequest, v1::GetHealthResponse>(
        [this](const CallContext&, const v1::GetHealthRequest&, v1::GetHealthResponse* health) {
          *health->mutable_status() = Status();
          const std::lock_guard lock(mutex_);
          health->set_maintenance_failure(maintenance_failure_);
          return absl::OkStatus();
        });
  }

  // What the coordinator would be told. GetStatus never fails.
  v1::GetStatusResponse Status() const {
    v1::GetStatusResponse status;
    agent_routes_.Dispatch({{Role::kCoordinator}}, v1::GetStatusRequest(), &status).IgnoreError();
    return status;
  }

  absl::Status Listen(const std::string& address, const std::vector<Role>& roles,
                      const std::vector<GrpcServer::Pin>& pins) {
    SEPSET_ASSIGN_OR_RETURN(std::unique_ptr<GrpcServer> server,
                            GrpcServer::Start(routes_, {.address = address,
                                                        .roles = roles,
                                                        .identity = credentials_.identity,
                                                        .pins = pins,
                                                        .on_finished = std::bind_front(
                                                            &Reporter::OnFinished, &*reporter_)}));
    log_.Write(Log::Level::kInfo, "listening",
               {{"for", roles.front() == Role::kOwner ? "owner" : "neighbours"},
                {"address", server->address()}});
    servers_.push_back(std::move(server));
    return absl::OkStatus();
  }

  // An exception would end its thread, and the work, for good.
  absl::Status Attempt(absl::Status (Agent::*work)(absl::Time)) try {
    return std::invoke(work, *agent_, SteadyNow() + kMaintenanceTimeout);
  } catch (const std::exception& exception) {
    return Internal("failed unexpectedly: {}", exception.what());
  }

  void PublishUntilStopped() {
    for (uint64_t seen = 0; !changes_.closed();) {
      if (!changes_.Wait(seen, kMaintenancePeriod)) continue;
      seen = changes_.count();
      Attempt(&Agent::Publish).IgnoreError();  // Maintain tries again, and reports.
    }
  }

  void MaintainUntilStopped() {
    while (!changes_.closed()) {
      const absl::Status status = Attempt(&Agent::Maintain);
      if (changes_.closed()) return;
      NoteMaintenance(MessageOf(status));
      changes_.Sleep(kMaintenancePeriod);
    }
  }

  void SendUntilStopped(const std::string& neighbour, const Changes& due) {
    while (!due.closed()) try {
        const uint64_t seen = due.count();
        const absl::Time next = agent_->Send(neighbour, SteadyNow() + kMaintenanceTimeout);
        const absl::Duration pause = std::clamp(next - absl::Now(), {}, absl::Hours(1));
        due.Wait(seen, absl::ToChronoMilliseconds(absl::Ceil(pause, absl::Milliseconds(1))));
      } catch (const std::exception& exception) {
        NoteMaintenance(fmt::format("failed unexpectedly: {}", exception.what()));
        due.Sleep(kMaintenancePeriod);
      }
  }

  // A failure that lasts is logged once.
  void NoteMaintenance(const std::string& failure) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(maintenance_failure_, failure) == failure) return;
    log_.Write(failure.empty() ? Log::Level::kInfo : Log::Level::kWarning,
               failure.empty() ? "recovered" : "will try again", {{"error", failure}});
  }

  void Spawn(std::function<void()> task) {
    tasks_.push_back(std::async(std::launch::async, std::move(task)));
  }

  // The servers stop side by side, so that a busy one leaves no other's socket behind.
  void BeginStopping() {
    if (changes_.closed()) return;
    changes_.Close();
    for (auto& [neighbour, due] : due_) due.Close();
    if (peers_) peers_->Shutdown();
    for (const std::unique_ptr<GrpcServer>& server : servers_) {
      Spawn([&server] { server->Shutdown(kShutdownGrace); });
    }
  }

  const AgentConfig config_;
  const Log log_;
  std::optional<ThreadLimit> thread_limit_;
  Credentials credentials_;
  Changes changes_;
  std::map<std::string, Changes, std::less<>> due_;  // By neighbour, to wake its sender alone.
  std::unique_ptr<Store> store_;
  std::unique_ptr<Audit> audit_;
  std::unique_ptr<Metrics> metrics_;
  std::optional<Reporter> reporter_;
  std::unique_ptr<GrpcTransport> peers_;
  std::unique_ptr<Agent> agent_;
  Router agent_routes_;
  Router routes_;  // The agent's, and the daemon's own.
  std::vector<std::unique_ptr<GrpcServer>> servers_;
  std::vector<std::future<void>> tasks_;

  std::mutex mutex_;
  std::string maintenance_failure_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Create(const AgentConfig& config) {
  auto daemon = std::make_unique<GrpcDaemon>(config);
  SEPSET_RETURN_IF_ERROR(daemon->Load());
  return daemon;
}

}  // namespace sepset
