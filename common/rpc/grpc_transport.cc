#include "common/rpc/grpc_transport.h"

#include <absl/container/flat_hash_set.h>
#include <absl/synchronization/notification.h>
#include <grpcpp/alarm.h>
#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/support/sync_stream.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "common/base/clock.h"
#include "common/rpc/dialler.h"
#include "common/rpc/grpc_wire.h"
#include "common/rpc/health.pb.h"

namespace sepset {
namespace {

// For this long after it starts, or after its connection breaks, a call is made again, with pauses
// that double. That finds an agent that is late, or has restarted since the last call.
constexpr absl::Duration kPatience = absl::Milliseconds(1500);
constexpr absl::Duration kFirstPause = absl::Milliseconds(1);
constexpr absl::Duration kLongestPause = absl::Milliseconds(64);
// After this many broken connections, a further break earns a call no more time.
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
  bool shut_down() const { return shut_down_; }

  void Add(grpc::ClientContext* context) {
    const std::lock_guard lock(mutex_);
    contexts_.insert(context);
    if (shut_down_) context->TryCancel();
  }

  void Remove(grpc::ClientContext* context) {
    const std::lock_guard lock(mutex_);
    contexts_.erase(context);
  }

  void Shutdown() {
    const std::lock_guard lock(mutex_);
    shut_down_ = true;
    for (grpc::ClientContext* context : contexts_) context->TryCancel();
  }

 private:
  const Caller self_;
  std::mutex mutex_;
  std::atomic<bool> shut_down_ = false;
  absl::flat_hash_set<grpc::ClientContext*> contexts_;
};

absl::Status Cancelled(const Dialler& dialler) {
  return absl::CancelledError(fmt::format("the call to {} was cancelled", dialler.agent()));
}

// One use of a connection, unary or streaming.
class Attempt {
 public:
  Attempt(Session& session, Dialler& dialler, Dialler::Connection connection, absl::Time deadline)
      : session_(session),
        dialler_(dialler),
        connection_(std::move(connection)),
        deadline_(deadline) {
    if (dialler.is_unix()) {
      const Caller& self = session.self();
      context_.AddMetadata(wire::kRoleKey, wire::kRoleNames[static_cast<int>(self.role)]);
      if (!self.name.empty()) context_.AddMetadata(wire::kNameKey, self.name);
    }
    if (deadline != absl::InfiniteFuture()) {
      context_.set_deadline(wire::ToGrpcTime(deadline));
      context_.AddMetadata(wire::kTimeoutKey,
                           std::to_string(absl::ToInt64Milliseconds(deadline - SteadyNow())));
    }
    session_.Add(&context_);
  }
  ~Attempt() { session_.Remove(&context_); }

  grpc::ClientContext* context() { return &context_; }
  const Dialler::Connection& connection() const { return connection_; }
  bool connection_failed() const { return connection_failed_; }

  // Passes on a handler's status, and puts any other in the user's terms.
  absl::Status Conclude(const grpc::Status& status) {
    if (status.ok()) return absl::OkStatus();
    absl::Status same(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
    if (context_.GetServerTrailingMetadata().contains(wire::kAnsweredKey)) return same;
    if (session_.shut_down()) return Cancelled(dialler_);
    if (absl::IsDeadlineExceeded(same) || SteadyNow() >= deadline_) {
      return absl::DeadlineExceededError(
          fmt::format("{} did not answer in time", dialler_.agent()));
    }
    if (absl::IsUnimplemented(same)) {
      return absl::UnimplementedError(fmt::format(
          "{} has no such method; it may run another version of Sepset", dialler_.agent()));
    }
    if (absl::IsResourceExhausted(same)) return WithContext(dialler_.agent(), same);
    connection_failed_ = true;
    dialler_.Drop(connection_);
    return dialler_.Unreachable(Reason(status.error_message()));
  }

 private:
  // gRPC's errors are chains of causes, of which the last says the most.
  static std::string Reason(const std::string& error) {
    if (error.starts_with("keepalive")) return "it has stopped responding";
    if (error.ends_with("Handshake read failed")) {
      return "it does not answer a new connection, and may be frozen or overloaded";
    }
    if (error.starts_with("DNS")) return "its host name cannot be resolved";
    const size_t colon = error.rfind(": ");
    return colon == std::string::npos ? error : error.substr(colon + 2);
  }

  Session& session_;
  Dialler& dialler_;
  const Dialler::Connection connection_;
  const absl::Time deadline_;
  grpc::ClientContext context_;
  bool connection_failed_ = false;
};

// Takes a call through its attempts. Start and Resume return true if the queue will yield this
// object, which must then be resumed, and false once the call has its status.
class UnaryCall {
 public:
  UnaryCall(Session& session, Dialler& dialler, grpc::CompletionQueue& queue, Call& call,
            absl::Time deadline)
      : session_(session), dialler_(dialler), queue_(queue), call_(call), deadline_(deadline) {}

  bool Start() {
    call_.status = dialler_.CheckCertificates();
    if (call_.status.ok()) call_.status = wire::Serialise(*call_.request, &request_);
    give_up_ = std::min(deadline_, SteadyNow() + kPatience);
    return call_.status.ok() && Send();
  }

  bool Resume() { return attempt_ ? Receive() : Send(); }

 private:
  bool Send() {
    if (session_.shut_down()) {
      call_.status = Cancelled(dialler_);
      return false;
    }
    absl::StatusOr<Dialler::Connection> connection = dialler_.Connect();
    if (!connection.ok()) {
      call_.status = dialler_.Unreachable(MessageOf(connection.status()));
      return Pause();
    }
    attempt_.emplace(session_, dialler_, *std::move(connection), deadline_);
    attempt_->context()->AddMetadata(wire::kCallIdKey, id_);
    path_ = wire::PathOf(*MethodFor(call_.request->GetDescriptor()));
    // The reader lives in the call's arena, which goes with the context.
    const auto reader = grpc::GenericStub(attempt_->connection().channel)
                            .PrepareUnaryCall(attempt_->context(), path_, request_, &queue_);
    reader->StartCall();
    reader->Finish(&response_, &status_, this);
    return true;
  }

  bool Receive() {
    call_.status = attempt_->Conclude(status_);
    if (call_.status.ok()) {
      call_.status = WithContext(dialler_.agent(), wire::Parse(&response_, call_.response));
    }
    if (!attempt_->connection_failed()) return false;
    // The first attempt may have used a channel whose handshake was long ago.
    if (pause_ > kFirstPause) {
      absl::Status cause = dialler_.CheckHandshake(attempt_->connection(), status_.error_message());
      if (!cause.ok()) {
        call_.status = std::move(cause);
        return false;
      }
    }
    if (IsBreak(status_.error_message()) && ++breaks_ <= kMaxBreaks) {
      give_up_ = std::min(deadline_, SteadyNow() + kPatience);
    }
    attempt_.reset();
    return Pause();
  }

  // Whether a connection that worked was lost. Silence has been waited out already.
  static bool IsBreak(std::string_view error) {
    return !error.starts_with("failed to connect") && !error.starts_with("DNS") &&
           !error.starts_with("keepalive");
  }

  bool Pause() {
    const absl::Time next = SteadyNow() + pause_;
    if (next >= give_up_) return false;
    pause_ = std::min(2 * pause_, kLongestPause);
    alarm_.emplace().Set(&queue_, wire::ToGrpcTime(next), this);
    return true;
  }

  Session& session_;
  Dialler& dialler_;
  grpc::CompletionQueue& queue_;
  Call& call_;
  const absl::Time deadline_;
  const std::string id_ = std::to_string(NewCallId());
  absl::Time give_up_;
  int breaks_ = 0;
  absl::Duration pause_ = kFirstPause;
  std::string path_;
  grpc::ByteBuffer request_;
  grpc::ByteBuffer response_;
  grpc::Status status_;
  std::optional<Attempt> attempt_;
  std::optional<grpc::Alarm> alarm_;
};

class OpenedStream : public ClientStream {
 public:
  OpenedStream(Session& session, Dialler& dialler, Dialler::Connection connection,
               const google::protobuf::MethodDescriptor& method, absl::Time deadline)
      : path_(wire::PathOf(method)),
        attempt_(session, dialler, std::move(connection), deadline),
        stream_(grpc::internal::ClientReaderWriterFactory<Bytes, Bytes>::Create(
            attempt_.connection().channel.get(),
            {path_.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING}, attempt_.context())),
        poller_([this] { Poll(); }) {}

  ~OpenedStream() override {
    attempt_.context()->TryCancel();
    if (!finished_) stream_->Finish();
    closing_.Notify();
    poller_.join();
  }

  bool Write(const Message& request) override {
    Bytes bytes;
    return Check(wire::Serialise(request, &bytes)) && stream_->Write(bytes);
  }

  void CloseWrites() override { stream_->WritesDone(); }

  bool Read(Message* response) override {
    Bytes bytes;
    return stream_->Read(&bytes) && Check(wire::Parse(&bytes, response));
  }

  absl::Status Finish() override {
    finished_ = true;
    const grpc::Status status = stream_->Finish();
    const std::lock_guard lock(mutex_);
    return abandoned_.ok() ? attempt_.Conclude(status) : abandoned_;
  }

 private:
  using Bytes = grpc::ByteBuffer;

  // Abandons the call on a failure at this end.
  bool Check(const absl::Status& status) {
    if (status.ok()) return true;
    const std::lock_guard lock(mutex_);
    abandoned_.Update(status);
    attempt_.context()->TryCancel();
    return false;
  }

  // gRPC reads its sockets only while a thread waits in it. Without this, a client that is slow to
  // come back to Read would miss the replies to its pings, and take the agent for frozen.
  void Poll() {
    grpc::CompletionQueue idle;
    void* tag = nullptr;
    bool ok = false;
    while (!closing_.WaitForNotificationWithTimeout(absl::Milliseconds(500))) {
      idle.AsyncNext(&tag, &ok, wire::ToGrpcTime(SteadyNow() + absl::Milliseconds(1)));
    }
  }

  const std::string path_;
  Attempt attempt_;
  const std::unique_ptr<grpc::ClientReaderWriter<Bytes, Bytes>> stream_;
  bool finished_ = false;
  std::mutex mutex_;
  absl::Status abandoned_;
  absl::Notification closing_;
  std::thread poller_;
};

class Client : public GrpcTransport {
 public:
  Client(const Caller& self, std::optional<Identity> identity)
      : session_(self), identity_(std::move(identity)) {}

  absl::Status Add(const std::string& agent, const Endpoint& endpoint) {
    SEPSET_ASSIGN_OR_RETURN(diallers_[agent], Dialler::Create(agent, endpoint, identity_));
    return absl::OkStatus();
  }

  void CallAll(std::span<Call> calls, absl::Time deadline) override {
    if (calls.empty()) return;
    grpc::CompletionQueue queue;
    std::deque<UnaryCall> started;
    int waiting = 0;
    for (Call& call : calls) {
      const auto dialler = diallers_.find(call.agent);
      if (dialler == diallers_.end()) {
        call.status = Unavailable("{} cannot be reached: it has no address", call.agent);
      } else if (started.emplace_back(session_, *dialler->second, queue, call, deadline).Start()) {
        ++waiting;
      }
    }
    void* tag = nullptr;
    bool ok = false;
    while (waiting > 0 && queue.Next(&tag, &ok)) {
      if (!static_cast<UnaryCall*>(tag)->Resume()) --waiting;
    }
  }

  absl::StatusOr<std::unique_ptr<ClientStream>> OpenStream(std::string_view agent,
                                                           const Message& request,
                                                           absl::Time deadline) override {
    // A stream cannot be repeated, so a unary call finds a working connection for it.
    grpc::health::v1::HealthCheckResponse health;
    SEPSET_RETURN_IF_ERROR(
        CallOne(agent, grpc::health::v1::HealthCheckRequest(), &health, deadline));
    Dialler& dialler = *diallers_.find(agent)->second;
    absl::StatusOr<Dialler::Connection> connection = dialler.Connect();
    if (!connection.ok()) return dialler.Unreachable(MessageOf(connection.status()));

    const google::protobuf::MethodDescriptor& method = *MethodFor(request.GetDescriptor());
    auto stream =
        std::make_unique<OpenedStream>(session_, dialler, *std::move(connection), method, deadline);
    // A failure shows in Finish.
    if (stream->Write(request) && !method.client_streaming()) stream->CloseWrites();
    return stream;
  }

  void Shutdown() override { session_.Shutdown(); }

 private:
  Session session_;
  const std::optional<Identity> identity_;
  std::map<std::string, std::unique_ptr<Dialler>, std::less<>> diallers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcTransport>> GrpcTransport::Create(
    const Caller& self, const Endpoints& agents, const std::optional<Identity>& identity) {
  wire::Initialise();
  auto client = std::make_unique<Client>(self, identity);
  for (const auto& [agent, endpoint] : agents) {
    SEPSET_RETURN_IF_ERROR(WithContext(agent, client->Add(agent, endpoint)));
  }
  return client;
}

}  // namespace sepset
