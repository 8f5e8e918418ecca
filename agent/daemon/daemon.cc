#include "agent/daemon/daemon.h"

#include <absl/hash/hash.h>

#include <fstream>
#include <future>
#include <optional>

#include "agent/agent.h"
#include "agent/base/memory_store.h"
#include "agent/daemon/changes.h"
#include "agent/daemon/credentials.h"
#include "agent/daemon/current_agent.h"
#include "agent/daemon/listeners.h"
#include "agent/daemon/reporter.h"
#include "agent/daemon/watch.h"
#include "agent/daemon/workers.h"
#include "agent/sqlite/sqlite_store.h"
#include "common/base/clock.h"
#include "common/base/mutex.h"
#include "common/base/threads.h"
#include "common/model/read_model.h"

namespace sepset {
namespace {

using Role = Caller::Role;

// Lets a call that is nearly done, such as an observation being flushed, send its answer.
constexpr absl::Duration kShutdownGrace = absl::Milliseconds(200);
// Before an agent is replaced, its calls get this long to finish. Those that are still waiting for
// a neighbour are then cancelled.
constexpr absl::Duration kReloadGrace = absl::Seconds(2);
// If a call is still running after this much longer, the reload is refused.
constexpr absl::Duration kReloadTimeout = absl::Seconds(30);

// Changes with the model's file, and with every setting that an Agent is made from. A reload that
// leaves it alone keeps the Agent, and so disturbs no compilation, batch or answer.
size_t DigestOfAgentInputs(AgentConfig config) {
  size_t digest = 0;
  if (std::error_code ignored; std::filesystem::is_regular_file(config.model, ignored)) {
    std::ifstream file(config.model, std::ios::binary);
    std::string block(1 << 16, '\0');
    while (file.read(block.data(), block.size()).gcount() > 0) {
      digest = absl::HashOf(digest, std::string_view(block.data(), file.gcount()));
    }
  }
  config.listen = config.metrics = "";
  config.key = config.certificate = "";
  config.coordinator_certificates = {};
  config.owner = {};
  config.log = {};
  for (auto& [name, neighbour] : config.neighbours) neighbour = {.shared = neighbour.shared};
  return absl::HashOf(digest, ToYaml(config));
}

absl::StatusOr<Model> ReadModelFor(const AgentConfig& config) {
  SEPSET_ASSIGN_OR_RETURN(Model model, ReadModel(config.model));
  SEPSET_RETURN_IF_ERROR(CheckPolicy(PolicyOf(config), model));
  return model;
}

// For the log, in place of an error that may quote the config or the model.
absl::Status ErrorWithoutDetails(std::string_view fault) {
  return InvalidArgument("{}; `sepset-agent check` gives the cause", fault);
}

class GrpcDaemon : public Daemon {
 public:
  explicit GrpcDaemon(const AgentConfig& config) : config_(config), log_(config.name, config.log) {}

  ~GrpcDaemon() override {
    BeginStopping();
    for (const std::future<void>& listener : stopping_listeners_) listener.wait();
    if (workers_) workers_->AwaitStop(absl::InfiniteFuture());
    metrics_.reset();  // Before the agent is destroyed, since a scrape calls it.
  }

  absl::Status Load() {
    SEPSET_ASSIGN_OR_RETURN(credentials_, LoadCredentials(config_));
    LogCertificateWarnings();
    LimitThreads(config_);
    agent_digest_ = DigestOfAgentInputs(config_);
    SEPSET_ASSIGN_OR_RETURN(Model model, ReadModelFor(config_));
    if (config_.state) {
      SEPSET_ASSIGN_OR_RETURN(store_, OpenSqliteStore(*config_.state));
      SEPSET_ASSIGN_OR_RETURN(audit_, Audit::Open(*config_.state));
    } else {
      store_ = std::make_unique<MemoryStore>();  // To carry the evidence through a reload.
    }
    UseMetrics(nullptr);
    SEPSET_ASSIGN_OR_RETURN(
        peers_, GrpcTransport::Create({Role::kNeighbour, config_.name}, credentials_.neighbours,
                                      credentials_.identity));
    workers_ = NewWorkers(config_);
    SEPSET_ASSIGN_OR_RETURN(auto agent, NewAgent(config_, std::move(model), *workers_));
    current_.emplace(std::move(agent));
    AddRoutes();
    return absl::OkStatus();
  }

  absl::Status Start() override {
    SEPSET_RETURN_IF_ERROR(Connect(config_, credentials_));
    workers_->Start(current_->agent());
    return absl::OkStatus();
  }

  void Reload(const absl::StatusOr<AgentConfig>& config) override {
    const absl::Status status =
        config.ok() ? TryReload(*config) : ErrorWithoutDetails("the config cannot be read");
    if (status.ok()) return log_.Write(Log::Level::kInfo, "reloaded");
    log_.Write(Log::Level::kError, "reload refused", {{"cause", MessageOf(status)}});
  }

  void Stop(absl::Duration timeout) override {
    const absl::Time deadline = SteadyNow() + timeout;
    BeginStopping();
    bool idle = workers_->AwaitStop(deadline);
    for (const std::future<void>& listener : stopping_listeners_) {
      idle &= listener.wait_for(absl::ToChronoMilliseconds(deadline - SteadyNow())) ==
              std::future_status::ready;
    }
    if (!idle) return log_.Write(Log::Level::kWarning, "stopped in the middle of a computation");
    if (config_.state) StoreBeliefs();
    log_.Write(Log::Level::kInfo, "stopped");
  }

 private:
  // The error goes into the log, so it must not quote the config or the model.
  absl::Status TryReload(const AgentConfig& config) {
    if (config.name != config_.name || config.state != config_.state) {
      return FailedPrecondition("\"{}\" can be changed only by a restart",
                                config.name != config_.name ? "name" : "state");
    }
    SEPSET_ASSIGN_OR_RETURN(Credentials credentials, LoadCredentials(config));
    const size_t agent_digest = DigestOfAgentInputs(config);
    std::optional<Model> model;
    if (agent_digest != agent_digest_) {
      absl::StatusOr<Model> read = ReadModelFor(config);
      if (!read.ok())
        return ErrorWithoutDetails("the model cannot be read, or does not fit the config");
      model = *std::move(read);
    }

    // Connections come first, so that a withdrawn pin does not wait for a busy agent.
    absl::Status status = Connect(config, credentials);
    if (status.ok() && model) status = ReplaceAgent(config, *std::move(model));
    if (!status.ok()) {
      const absl::Status undone = Connect(config_, credentials_);
      if (undone.ok()) return status;
      return Internal("{}; going back failed too, so reload again or restart: {}",
                      MessageOf(status), MessageOf(undone));
    }
    config_ = config;
    credentials_ = std::move(credentials);
    agent_digest_ = agent_digest;
    log_.Configure(config_.log);
    LogCertificateWarnings();
    return absl::OkStatus();
  }

  // Applies the addresses and certificates. Listeners and connections that they do not affect stay
  // as they are.
  absl::Status Connect(const AgentConfig& config, const Credentials& credentials) {
    SEPSET_RETURN_IF_ERROR(ServeMetrics(config.metrics));
    SEPSET_RETURN_IF_ERROR(listeners_.Apply(config, credentials));
    return peers_->Reconfigure(credentials.neighbours, credentials.identity);
  }

  // The new agent starts from the store, as after a restart. If it cannot, the old one goes on.
  absl::Status ReplaceAgent(const AgentConfig& config, Model model) {
    current_->HoldCalls(SteadyNow() + kReloadGrace);
    workers_->RequestStop();
    peers_->Shutdown();
    const bool idle = current_->HoldCalls(SteadyNow() + kReloadTimeout);
    workers_->AwaitStop(absl::InfiniteFuture());
    absl::Status status = idle ? SwapAgent(config, std::move(model))
                               : Unavailable("the agent is busy with a long call; reload again");
    if (!status.ok()) LimitThreads(config_);
    peers_->Resume();
    current_->ReleaseCalls();
    workers_->Start(current_->agent());
    changes_.Notify();
    return status;
  }

  absl::Status SwapAgent(const AgentConfig& config, Model model) try {
    StoreBeliefs();
    LimitThreads(config);
    std::unique_ptr<Workers> workers = NewWorkers(config);
    SEPSET_ASSIGN_OR_RETURN(auto agent, NewAgent(config, std::move(model), *workers));
    current_->Replace(std::move(agent));
    workers_ = std::move(workers);
    return absl::OkStatus();
  } catch (const std::bad_alloc&) {
    return ResourceExhausted("there is not enough memory to reload; restart the agent instead");
  }

  // PushAndSave stores the beliefs received. It sends nothing here, since the transport is shut
  // down.
  void StoreBeliefs() { current_->agent().PushAndSave(absl::InfiniteFuture()).IgnoreError(); }

  std::unique_ptr<Workers> NewWorkers(const AgentConfig& config) {
    return std::make_unique<Workers>(config, &log_,
                                     std::bind_front(&GrpcDaemon::RecordMaintenanceResult, this));
  }

  absl::StatusOr<std::unique_ptr<Agent>> NewAgent(const AgentConfig& config, Model model,
                                                  Workers& workers) {
    const auto on_sent = [this](std::string_view neighbour, const Message& message,
                                const Audit::Layout& layout) {
      const ReaderLock lock(reporter_mutex_);
      reporter_->OnSent(neighbour, message, layout);
    };
    const auto on_change = [this, &workers] {
      changes_.Notify();
      workers.OnChange();
    };
    return Agent::Create(std::move(model), {.name = config.name,
                                            .policy = PolicyOf(config),
                                            .peers = peers_.get(),
                                            .store = store_.get(),
                                            .memory_limit_bytes = config.memory_limit_bytes,
                                            .live = config.live,
                                            .on_sent = on_sent,
                                            .on_change = on_change,
                                            .on_due = std::bind_front(&Workers::OnDue, &workers)});
  }

  void LimitThreads(const AgentConfig& config) {
    thread_limit_.reset();
    if (config.threads > 0) thread_limit_.emplace(config.threads);
  }

  void AddRoutes() {
    routes_ = current_->routes();
    routes_.AddStream<v1::WatchRequest>([this](const CallContext& context, ServerStream& stream) {
      return ServeWatch(current_->routes(), changes_, context, stream);
    });
    routes_.AddUnary<v1::GetHealthRequest, v1::GetHealthResponse>(
        [this](const CallContext&, const v1::GetHealthRequest&, v1::GetHealthResponse* health) {
          *health->mutable_status() = Status();
          const MutexLock lock(mutex_);
          health->set_maintenance_failure(maintenance_failure_);
          return absl::OkStatus();
        });
  }

  // What the coordinator would be told. GetStatus never fails.
  v1::GetStatusResponse Status() const {
    v1::GetStatusResponse status;
    routes_.Dispatch({{Role::kCoordinator}}, v1::GetStatusRequest(), &status).IgnoreError();
    return status;
  }

  absl::Status ServeMetrics(const std::string& address) {
    if (address == metrics_address_) return absl::OkStatus();
    UseMetrics(nullptr);
    metrics_address_.clear();
    if (address.empty()) return absl::OkStatus();
    auto metrics = std::make_unique<Metrics>([this] { return Status(); });
    SEPSET_RETURN_IF_ERROR(metrics->Listen(address));
    UseMetrics(std::move(metrics));
    metrics_address_ = address;
    return absl::OkStatus();
  }

  // The old metrics are destroyed after the lock is released, since their destructor waits for any
  // scrape that is under way.
  void UseMetrics(std::unique_ptr<Metrics> metrics) {
    const WriterLock lock(reporter_mutex_);
    reporter_.emplace(&log_, audit_.get(), metrics.get());
    metrics_.swap(metrics);
  }

  void OnFinished(const GrpcServer::FinishedCall& call) {
    const ReaderLock lock(reporter_mutex_);
    reporter_->OnFinished(call);
  }

  void LogCertificateWarnings() const {
    for (const std::string& warning : credentials_.warnings) {
      log_.Write(Log::Level::kWarning, "a party cannot connect", {{"cause", warning}});
    }
  }

  // A failure that lasts is logged once.
  void RecordMaintenanceResult(const std::string& failure) {
    const MutexLock lock(mutex_);
    if (std::exchange(maintenance_failure_, failure) == failure) return;
    log_.Write(failure.empty() ? Log::Level::kInfo : Log::Level::kWarning,
               failure.empty() ? "recovered" : "will try again", {{"error", failure}});
  }

  void BeginStopping() {
    if (changes_.closed()) return;
    changes_.Close();
    if (workers_) workers_->RequestStop();
    if (peers_) peers_->Shutdown();
    stopping_listeners_ = listeners_.Shutdown(kShutdownGrace);
  }

  AgentConfig config_;
  Credentials credentials_;
  size_t agent_digest_ = 0;
  Log log_;
  std::optional<ThreadLimit> thread_limit_;
  Changes changes_;  // Wakes the watches.
  std::unique_ptr<Store> store_;
  std::unique_ptr<Audit> audit_;
  std::string metrics_address_;
  std::unique_ptr<Metrics> metrics_;
  SharedMutex reporter_mutex_;
  std::optional<Reporter> reporter_ ABSL_GUARDED_BY(reporter_mutex_);
  std::unique_ptr<GrpcTransport> peers_;
  std::unique_ptr<Workers> workers_;
  std::optional<CurrentAgent> current_;
  Router routes_;  // The agent's, and the daemon's own.
  Listeners listeners_{&routes_, &log_, std::bind_front(&GrpcDaemon::OnFinished, this)};
  std::vector<std::future<void>> stopping_listeners_;

  Mutex mutex_;
  std::string maintenance_failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Create(const AgentConfig& config) {
  auto daemon = std::make_unique<GrpcDaemon>(config);
  SEPSET_RETURN_IF_ERROR(daemon->Load());
  return daemon;
}

}  // namespace sepset
