#include "common/grpc/grpc_transport.h"

#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <deque>
#include <random>
#include <utility>

#include "common/base/clock.h"
#include "common/base/mutex.h"
#include "common/grpc/call_queue.h"
#include "common/grpc/dialler.h"
#include "common/grpc/grpc_wire.h"
#include "common/grpc/health.pb.h"
#include "common/grpc/stream_queue.h"
#include "common/grpc/watchdog.h"

namespace sepset {
namespace {

// A call that cannot connect is retried for this long, with pauses that double. That reaches an
// agent that starts late, or has restarted since the last call.
constexpr absl::Duration kRetryPeriod = absl::Milliseconds(1500);
constexpr absl::Duration kFirstPause = absl::Milliseconds(1);
constexpr absl::Duration kLongestPause = absl::Milliseconds(64);
// The period starts again when a call's connection breaks, but only this many times.
constexpr int kMaxBreaks = 8;

uint64_t NewCallId() {
  thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  return std::uniform_int_distribution<uint64_t>(1)(generator);
}

// What all the calls of one transport share.
class Session {
 public:
  explicit Session(Caller self) : self_(std::move(self)) {}

  const Caller& self() const { return self_; }
  Watchdog& watchdog() { return watchdog_; }

  absl::StatusOr<std::shared_ptr<Dialler>> DiallerFor(std::string_view agent) {
    const MutexLock lock(mutex_);
    const auto found = diallers_.find(agent);
    if (found != diallers_.end()) return found->second;
    return Unavailable("{} cannot be reached: it has no address", agent);
  }

  absl::Status Configure(const Endpoints& agents, const std::optional<Identity>& identity) {
    const MutexLock lock(mutex_);
    Diallers next;
    for (const auto& [agent, endpoint] : agents) {
      const auto old = diallers_.find(agent);
      const auto dialler = old != diallers_.end() && old->second->Matches(endpoint, identity)
                               ? old->second
                               : Dialler::Create(agent, endpoint, identity);
      SEPSET_RETURN_IF_ERROR(WithContext(agent, dialler.status()));
      next[agent] = *dialler;
    }
    for (const auto& [agent, dialler] : diallers_) {
      if (!next.contains(agent) || next[agent] != dialler) dialler->Retire();
    }
    diallers_ = std::move(next);
    watchdog_.CheckNow();
    return absl::OkStatus();
  }

 private:
  using Diallers = std::map<std::string, std::shared_ptr<Dialler>, std::less<>>;

  const Caller self_;
  Mutex mutex_;
  Diallers diallers_ ABSL_GUARDED_BY(mutex_);
  Watchdog watchdog_;
};

absl::Status Cancelled(std::string_view agent) {
  return absl::CancelledError(fmt::format("the call to {} was cancelled", agent));
}

// One use of a connection, unary or streaming.
class Attempt {
 public:
  // Whether the connection was at fault, in a way that another attempt might get past.
  enum class Failure { kNone, kNeverConnected, kBroken };

  Attempt(Session& session, const std::shared_ptr<Dialler>& dialler, Dialler::Connection connection,
          const Message& request, size_t request_bytes, absl::Time deadline)
      : watchdog_(session.watchdog()),
        connection_(std::move(connection)),
        entry_{std::make_shared<Rpc>(), dialler, deadline, request_bytes} {
    rpc()->channel = connection_.channel;
    rpc()->path = wire::PathOf(*MethodFor(request.GetDescriptor()));
    if (dialler->is_unix()) {
      const Caller& self = session.self();
      context().AddMetadata(wire::kRoleKey, wire::kRoleNames[static_cast<int>(self.role)]);
      if (!self.name.empty()) context().AddMetadata(wire::kNameKey, self.name);
    }
    if (deadline != absl::InfiniteFuture()) {
      context().set_deadline(wire::ToGrpcTime(deadline));
      context().AddMetadata(wire::kTimeoutKey,
                            std::to_string(absl::ToInt64Milliseconds(deadline - SteadyNow())));
    }
    watchdog_.Add(&entry_);
  }
  ~Attempt() { watchdog_.Remove(&entry_, answered_); }

  const std::shared_ptr<Rpc>& rpc() const { return entry_.rpc; }
  grpc::ClientContext& context() const { return rpc()->context; }
  Failure failure() const { return failure_; }

  // Returns a handler's status unchanged, and rewords one of gRPC's own for the user. Drops the
  // connection if that was at fault.
  absl::Status Finish(const grpc::Status& status) {
    absl::Status original(static_cast<absl::StatusCode>(status.error_code()),
                          status.error_message());
    answered_ = status.ok() || context().GetServerTrailingMetadata().contains(wire::kAnsweredKey);
    if (answered_) return original;
    Dialler& dialler = *entry_.dialler;
    const Watchdog::Cause cause = entry_.cause;
    if (absl::IsUnimplemented(original)) {
      return absl::UnimplementedError(fmt::format(
          "{} has no such method; it may run another version of Sepset", dialler.agent()));
    }
    if (absl::IsResourceExhausted(original)) return WithContext(dialler.agent(), original);

    const bool late = absl::IsDeadlineExceeded(original) || SteadyNow() >= entry_.deadline;
    if (late || cause == Watchdog::Cause::kShutdown) {
      // The rest of a large message would delay later calls and health checks on this connection.
      if (entry_.HasLargeMessageInTransit()) dialler.Drop(connection_);
      if (cause == Watchdog::Cause::kShutdown) return Cancelled(dialler.agent());
      return absl::DeadlineExceededError(fmt::format("{} did not answer in time", dialler.agent()));
    }
    dialler.Drop(connection_);
    if (cause == Watchdog::Cause::kSilence) return dialler.Unreachable("it has stopped responding");
    const std::string& error = status.error_message();
    failure_ = error.starts_with("failed to connect") || error.starts_with("DNS")
                   ? Failure::kNeverConnected
                   : Failure::kBroken;
    return dialler.Unreachable(Reason(error));
  }

  // Fails if the connection's handshake shows why it failed.
  absl::Status CheckHandshake() const {
    return entry_.dialler->CheckHandshake(connection_, rpc()->status.error_message());
  }

 private:
  // gRPC's errors are chains of causes, of which the last says the most.
  static std::string Reason(const std::string& error) {
    if (error.ends_with("Handshake read failed")) {
      return "it does not answer a new connection, and may be frozen or overloaded";
    }
    if (error.starts_with("DNS")) return "its host name cannot be resolved";
    const size_t colon = error.rfind(": ");
    return colon == std::string::npos ? error : error.substr(colon + 2);
  }

  Watchdog& watchdog_;
  const Dialler::Connection connection_;
  Watchdog::Entry entry_;
  bool answered_ = false;
  Failure failure_ = Failure::kNone;
};

// One unary call and its retries. It advances as the queue runs its callbacks.
class UnaryCall {
 public:
  UnaryCall(Session& session, CallQueue& queue, Call& call, absl::Time deadline)
      : session_(session), queue_(queue), call_(call), deadline_(deadline) {}

  void Start() {
    call_.status = wire::Serialise(*call_.request, &request_);
    retry_until_ = std::min(deadline_, SteadyNow() + kRetryPeriod);
    if (call_.status.ok()) Send();
  }

  // False once the call has its status.
  bool waiting() const { return waiting_; }

 private:
  void Send() {
    waiting_ = false;
    const absl::StatusOr<std::shared_ptr<Dialler>> dialler = session_.DiallerFor(call_.agent);
    call_.status = dialler.ok() ? (*dialler)->CheckCertificates() : dialler.status();
    if (session_.watchdog().shut_down()) call_.status = Cancelled(call_.agent);
    if (!call_.status.ok()) return;
    absl::StatusOr<Dialler::Connection> connection = (*dialler)->Connect();
    if (!connection.ok()) {
      call_.status = (*dialler)->Unreachable(MessageOf(connection.status()));
      return Pause();
    }
    attempt_.emplace(session_, *dialler, *std::move(connection), *call_.request, request_.Length(),
                     deadline_);
    if (!id_.empty()) attempt_->context().AddMetadata(wire::kCallIdKey, id_);
    waiting_ = true;
    queue_.Start(attempt_->rpc(), request_, [this] { Receive(); });
  }

  void Receive() {
    waiting_ = false;
    const std::shared_ptr<Rpc> rpc = attempt_->rpc();
    call_.status = attempt_->Finish(rpc->status);
    const Attempt::Failure failure = attempt_->failure();
    // The first attempt is not judged by its handshake, since it may have reused an old channel.
    const absl::Status handshake =
        failure == Attempt::Failure::kNeverConnected && pause_ > kFirstPause
            ? attempt_->CheckHandshake()
            : absl::OkStatus();
    attempt_.reset();
    if (call_.status.ok()) {
      call_.status = WithContext(call_.agent, wire::Parse(&rpc->response, call_.response));
    } else if (!handshake.ok()) {
      call_.status = handshake;
    } else if (failure != Attempt::Failure::kNone) {
      if (failure == Attempt::Failure::kBroken && ++breaks_ <= kMaxBreaks) {
        retry_until_ = std::min(deadline_, SteadyNow() + kRetryPeriod);
      }
      Pause();
    }
  }

  void Pause() {
    const absl::Time next = SteadyNow() + pause_;
    if (next >= retry_until_) return;
    pause_ = std::min(2 * pause_, kLongestPause);
    waiting_ = true;
    session_.watchdog().CancelAt(next, queue_.NewAlarm([this] { Send(); }));
  }

  Session& session_;
  CallQueue& queue_;
  Call& call_;
  const absl::Time deadline_;
  // Empty where the callee has no use for it, since a header that always changes is slow to send.
  const std::string id_ =
      IsSafeToRepeat(*MethodFor(call_.request->GetDescriptor())) ? "" : std::to_string(NewCallId());
  bool waiting_ = false;
  absl::Time retry_until_;
  int breaks_ = 0;
  absl::Duration pause_ = kFirstPause;
  grpc::ByteBuffer request_;
  std::optional<Attempt> attempt_;
};

class OpenedStream : public ClientStream {
 public:
  OpenedStream(Session& session, const std::shared_ptr<Dialler>& dialler,
               Dialler::Connection connection, const Message& request, absl::Time deadline)
      : attempt_(session, dialler, std::move(connection), request, /*request_bytes=*/0, deadline),
        stream_(grpc::GenericStub(attempt_.rpc()->channel)
                    .PrepareCall(&attempt_.context(), attempt_.rpc()->path, queue_.get())) {
    stream_->StartCall(queue_.Tag(StreamQueue::kWrite));
    queue_.Wait(StreamQueue::kWrite);  // A failure shows in Finish.
  }

  ~OpenedStream() override {
    attempt_.context().TryCancel();
    if (!finished_) WaitForStatus();
  }

  bool Write(const Message& request) override {
    grpc::ByteBuffer bytes;
    if (!Check(wire::Serialise(request, &bytes))) return false;
    stream_->Write(bytes, queue_.Tag(StreamQueue::kWrite));
    return queue_.Wait(StreamQueue::kWrite);
  }

  void CloseWrites() override {
    stream_->WritesDone(queue_.Tag(StreamQueue::kWrite));
    queue_.Wait(StreamQueue::kWrite);
  }

  bool Read(Message* response) override {
    grpc::ByteBuffer bytes;
    stream_->Read(&bytes, queue_.Tag(StreamQueue::kRead));
    return queue_.Wait(StreamQueue::kRead) && Check(wire::Parse(&bytes, response));
  }

  absl::Status Finish() override {
    const grpc::Status status = WaitForStatus();
    const MutexLock lock(mutex_);
    return local_failure_.ok() ? attempt_.Finish(status) : local_failure_;
  }

 private:
  grpc::Status WaitForStatus() {
    finished_ = true;
    grpc::Status status;
    stream_->Finish(&status, queue_.Tag(StreamQueue::kFinish));
    queue_.Wait(StreamQueue::kFinish);
    return status;
  }

  // Cancels the call on a failure at this end.
  bool Check(const absl::Status& status) {
    if (status.ok()) return true;
    const MutexLock lock(mutex_);
    local_failure_.Update(status);
    attempt_.context().TryCancel();
    return false;
  }

  Attempt attempt_;
  StreamQueue queue_;
  const std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  bool finished_ = false;
  Mutex mutex_;
  absl::Status local_failure_ ABSL_GUARDED_BY(mutex_);
};

class Client : public GrpcTransport {
 public:
  explicit Client(const Caller& self) : session_(self) {}

  void CallAll(std::span<Call> calls, absl::Time deadline) override {
    if (calls.empty()) return;
    auto queue = std::make_unique<CallQueue>();
    std::deque<UnaryCall> started;
    for (Call& call : calls) started.emplace_back(session_, *queue, call, deadline).Start();
    for (const UnaryCall& call : started) {
      while (call.waiting()) queue->RunOne();
    }
    queue->Poll();
    if (queue->busy()) session_.watchdog().Adopt(std::move(queue));
  }

  absl::StatusOr<std::unique_ptr<ClientStream>> OpenStream(std::string_view agent,
                                                           const Message& request,
                                                           absl::Time deadline) override {
    // A stream cannot be retried, so a health check, which can, first finds a working connection.
    grpc::health::v1::HealthCheckResponse health;
    SEPSET_RETURN_IF_ERROR(
        CallOne(agent, grpc::health::v1::HealthCheckRequest(), &health, deadline));
    SEPSET_ASSIGN_OR_RETURN(const std::shared_ptr<Dialler> dialler, session_.DiallerFor(agent));
    absl::StatusOr<Dialler::Connection> connection = dialler->Connect();
    if (!connection.ok()) return dialler->Unreachable(MessageOf(connection.status()));

    auto stream = std::make_unique<OpenedStream>(session_, dialler, *std::move(connection), request,
                                                 deadline);
    // A failure shows in Finish.
    if (stream->Write(request) && !MethodFor(request.GetDescriptor())->client_streaming()) {
      stream->CloseWrites();
    }
    return stream;
  }

  absl::Status Reconfigure(const Endpoints& agents,
                           const std::optional<Identity>& identity) override {
    return session_.Configure(agents, identity);
  }

  void Shutdown() override { session_.watchdog().set_shut_down(true); }
  void Resume() override { session_.watchdog().set_shut_down(false); }

 private:
  Session session_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcTransport>> GrpcTransport::Create(
    const Caller& self, const Endpoints& agents, const std::optional<Identity>& identity) {
  wire::Initialise();
  auto client = std::make_unique<Client>(self);
  SEPSET_RETURN_IF_ERROR(client->Reconfigure(agents, identity));
  return client;
}

}  // namespace sepset
