#include "common/grpc/grpc_server.h"

#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/numbers.h>
#include <grpc/grpc.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include "common/base/mutex.h"
#include "common/grpc/authenticator.h"
#include "common/grpc/grpc_wire.h"
#include "common/grpc/health.pb.h"
#include "common/grpc/reflection.h"
#include "common/grpc/server_threads.h"
#include "common/grpc/unix_socket.h"

namespace sepset {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

// Threads beyond the limit on calls: for health checks, reflection, refusals, and responses that
// are still being sent.
constexpr int kExtraThreads = 32;
// How long an orderly shutdown gives the last responses to leave.
constexpr absl::Duration kFlushTime = absl::Milliseconds(50);

std::optional<std::string> Metadata(const grpc::ServerContext& context, const char* key) {
  const auto found = context.client_metadata().find(key);
  if (found == context.client_metadata().end()) return std::nullopt;
  return std::string(found->second.begin(), found->second.end());
}

// A handler's deadline is earlier than its caller's by a twentieth of the time left, and by 50 ms
// at most. If a nested call times out, the handler has that margin in which to report it.
absl::Time DeadlineOf(const grpc::ServerContext& context, absl::Duration default_timeout) {
  const absl::Time now = SteadyNow();
  absl::Duration left = wire::TimeUntil(context.raw_deadline());
  if (left == absl::InfiniteDuration()) return now + default_timeout;
  int64_t exact = 0;
  left = absl::SimpleAtoi(Metadata(context, wire::kTimeoutKey).value_or(""), &exact)
             ? std::min(left, absl::Milliseconds(exact))
             : left * 0.99;
  return now + left - std::min(left / 20, absl::Milliseconds(50));
}

uint64_t CallIdOf(const grpc::ServerContext& context) {
  uint64_t id = 0;
  return absl::SimpleAtoi(Metadata(context, wire::kCallIdKey).value_or(""), &id) ? id : 0;
}

const Message* Prototype(const google::protobuf::Descriptor* type) {
  return google::protobuf::MessageFactory::generated_factory()->GetPrototype(type);
}

class MessageStream : public ServerStream {
 public:
  // `authenticated` says whether the caller still is who it was when the stream began.
  MessageStream(IncomingCall& call, const std::atomic<bool>& stopping,
                std::function<bool()> authenticated)
      : call_(call), stopping_(stopping), authenticated_(std::move(authenticated)) {}

  bool Read(Message* request) override {
    grpc::ByteBuffer bytes;
    if (!call_.Read(&bytes) || !authenticated_()) return false;
    read_status_.Update(wire::Parse(&bytes, request));
    return read_status_.ok();
  }

  bool Write(const Message& response) override {
    grpc::ByteBuffer bytes;
    write_status_.Update(wire::Serialise(response, &bytes));
    return write_status_.ok() && authenticated_() && call_.Write(bytes);
  }

  bool cancelled() const override { return stopping_ || call_.IsCancelled() || !authenticated_(); }

  // What ended the stream early, which its handler cannot tell from an ordinary end.
  absl::Status status() const { return read_status_.ok() ? write_status_ : read_status_; }

 private:
  IncomingCall& call_;
  const std::atomic<bool>& stopping_;
  const std::function<bool()> authenticated_;
  absl::Status read_status_;
  absl::Status write_status_;
};

// An exception's text could be private, so the caller is not told it.
template <typename Function>
absl::Status CatchExceptions(const Function& function) try {
  return function();
} catch (const std::bad_alloc&) {
  return ResourceExhausted("an agent ran out of memory");
} catch (const std::exception&) {
  return Internal("an agent failed unexpectedly");
}

absl::Status ShuttingDown() { return Unavailable("it is shutting down"); }

class Server : public GrpcServer {
 public:
  Server(Options options, Address address)
      : options_(std::move(options)), address_(std::move(address)) {}
  ~Server() override { Stop(absl::ZeroDuration()); }

  absl::Status Listen(const Router& router) {
    SEPSET_RETURN_IF_ERROR(Reconfigure(options_.pins, options_.max_concurrent_calls));
    AddMethods(router);
    grpc::ServerBuilder builder;
    wire::ConfigureServer(builder);
    threads_.Register(builder);
    SEPSET_RETURN_IF_ERROR(address_.is_unix() ? ListenOnUnix(builder) : ListenOnTcp(builder));
    if (threads_.Start()) return absl::OkStatus();
    return ResourceExhausted("cannot start a thread to serve {}", options_.address);
  }

  const std::string& address() const override { return options_.address; }
  bool idle() const override { return calls_ == 0; }
  void Shutdown(absl::Duration grace) override { Stop(grace); }

  absl::Status Reconfigure(const std::vector<Pin>& pins, int max_concurrent_calls) final {
    SEPSET_ASSIGN_OR_RETURN(Authenticator authenticator,
                            Authenticator::Create(options_.roles, pins));
    max_calls_ = max_concurrent_calls;
    threads_.SetMaxThreads(max_concurrent_calls + kExtraThreads);
    const MutexLock lock(mutex_);
    authenticator_ = std::make_shared<const Authenticator>(std::move(authenticator));
    return absl::OkStatus();
  }

  void StopListening() override {
    listener_.reset();
    if (address_.is_unix() || shutdown_queue_ != nullptr) return;
    // Server::Shutdown would also wait for the calls. This returns once the port is closed.
    shutdown_queue_ = grpc_completion_queue_create_for_pluck(nullptr);
    grpc_server_shutdown_and_notify(server_->c_server(), shutdown_queue_, this);
  }

 private:
  struct Method {
    Router::Route route;
    const Message* request_prototype = nullptr;
    const Message* response_prototype = nullptr;
    // Health and reflection are neither reported nor refused at the limit on calls. Clients rely on
    // health checks to tell a busy agent from a frozen one.
    bool built_in = false;
  };

  void AddMethods(const Router& router) {
    const auto add = [this](const Router::Route& route, bool built_in) {
      services_.insert(route.method->service()->full_name());
      methods_[wire::PathOf(*route.method)] = {route, Prototype(route.method->input_type()),
                                               Prototype(route.method->output_type()), built_in};
    };
    const auto check_health = [this](const CallContext&, const Message& request,
                                     Message* response) {
      return CheckHealth(static_cast<const HealthCheckRequest&>(request),
                         static_cast<HealthCheckResponse*>(response));
    };
    add({MethodFor(HealthCheckRequest::descriptor()), check_health}, /*built_in=*/true);
    add(ReflectionRoute(&services_), /*built_in=*/true);
    for (const auto& [type, route] : router.routes()) add(route, /*built_in=*/false);
  }

  absl::Status ListenOnUnix(grpc::ServerBuilder& builder) {
    SEPSET_ASSIGN_OR_RETURN(listener_, UnixListener::Bind(address_.socket_path));
    server_ = builder.BuildAndStart();
    if (!server_) return Internal("cannot start a server on {}", options_.address);
    listener_->Accept([this](FileDescriptor connection) {
      grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
    });
    return absl::OkStatus();
  }

  absl::Status ListenOnTcp(grpc::ServerBuilder& builder) {
    if (!options_.identity) {
      return InvalidArgument("{} is a TCP address, so a key and certificate are needed",
                             options_.address);
    }
    SEPSET_ASSIGN_OR_RETURN(const CertificateInfo own,
                            InspectCertificate(options_.identity->certificate_pem));
    SEPSET_RETURN_IF_ERROR(CheckValidNow(own, "our own certificate"));
    const auto check = [this](const std::string& pem) {
      const absl::Status status = authenticator()->FromCertificate(pem).status();
      if (!status.ok() && options_.on_finished) options_.on_finished({"Handshake", {}, status});
      return status.ok();
    };
    int port = 0;
    builder.AddListeningPort(fmt::format("{}:{}", address_.host, address_.port),
                             wire::TlsServerCredentials(*options_.identity, check), &port);
    server_ = builder.BuildAndStart();
    if (!server_) {
      return FailedPrecondition(
          "cannot listen on {}: the port is in use or reserved, or the host is not this machine",
          options_.address);
    }
    options_.address = fmt::format("{}:{}", address_.host, port);
    return absl::OkStatus();
  }

  void Serve(IncomingCall& call) {
    const auto found = methods_.find(call.context().method());
    if (found == methods_.end()) return call.Finish({grpc::UNIMPLEMENTED, ""});
    const Method& method = found->second;
    grpc::ByteBuffer response;
    absl::Status status = CatchExceptions([&] { return CountAndRun(method, call, &response); });
    if (status.ok() && method.route.stream && stopping_) status = ShuttingDown();
    call.Finish({static_cast<grpc::StatusCode>(status.code()), MessageOf(status)},
                status.ok() && method.route.unary ? &response : nullptr);
  }

  // The call stops counting before its status is sent, so a client that has the status finds room
  // for another call. `response_bytes` is filled for a unary method only.
  absl::Status CountAndRun(const Method& method, IncomingCall& call,
                           grpc::ByteBuffer* response_bytes) {
    const int other_calls = calls_++;
    const absl::Cleanup leave = [this] {
      if (--calls_ > 0 || !stopping_) return;
      const MutexLock lock(mutex_);
      became_idle_.NotifyAll();
    };
    if (stopping_) return ShuttingDown();
    const int limit = max_calls_;
    const bool over_limit = other_calls >= limit && !method.built_in;
    const bool unary = method.route.unary != nullptr;
    grpc::ByteBuffer request_bytes;
    if (unary && !over_limit && !call.Read(&request_bytes)) {
      return Internal("the call ended without a request");
    }

    const absl::Time start = SteadyNow();
    const absl::StatusOr<Caller> caller = Identify(call.context());
    const CallContext context{
        caller.value_or(Caller()),
        DeadlineOf(call.context(), unary ? options_.default_timeout : absl::InfiniteDuration()),
        CallIdOf(call.context())};
    const std::unique_ptr<Message> response(unary ? method.response_prototype->New() : nullptr);
    absl::Status status = caller.status();
    if (over_limit) {
      status = ResourceExhausted("it is at its limit of {} calls at once; try again", limit);
    } else if (status.ok()) {
      status = CatchExceptions([&] {
        return unary ? RunUnary(method, context, &request_bytes, response.get(), response_bytes)
                     : RunStream(method, context, call);
      });
      if (absl::Status same = CheckSameCaller(call.context(), context.caller); !same.ok()) {
        status = std::move(same);
      }
      if (!status.ok()) call.context().AddTrailingMetadata(wire::kAnsweredKey, "1");
    }
    if (options_.on_finished && !method.built_in) {
      options_.on_finished({method.route.method->name(), context.caller, status,
                            SteadyNow() - start, status.ok() ? response.get() : nullptr});
    }
    return status;
  }

  static absl::Status RunUnary(const Method& method, CallContext context,
                               grpc::ByteBuffer* request_bytes, Message* response,
                               grpc::ByteBuffer* response_bytes) {
    const std::unique_ptr<Message> request(method.request_prototype->New());
    // Parsing frees the bytes before the handler needs memory.
    SEPSET_RETURN_IF_ERROR(wire::Parse(request_bytes, request.get()));
    SerialisedResponse serialised{.message = response};
    context.serialised_response = &serialised;
    SEPSET_RETURN_IF_ERROR(method.route.unary(context, *request, response));
    if (serialised.bytes == nullptr) return wire::Serialise(*response, response_bytes);
    const grpc::Slice slice(*serialised.bytes);
    *response_bytes = grpc::ByteBuffer(&slice, 1);
    return absl::OkStatus();
  }

  absl::Status RunStream(const Method& method, const CallContext& context, IncomingCall& call) {
    MessageStream stream(call, stopping_,
                         [&] { return CheckSameCaller(call.context(), context.caller).ok(); });
    const absl::Status status = method.route.stream(context, stream);
    return stream.status().ok() ? status : stream.status();
  }

  std::shared_ptr<const Authenticator> authenticator() const {
    const MutexLock lock(mutex_);
    return authenticator_;
  }

  // Fails if the caller's certificate has expired or lost its pin since the call began.
  absl::Status CheckSameCaller(const grpc::ServerContext& context, const Caller& caller) const {
    if (address_.is_unix()) return absl::OkStatus();
    SEPSET_ASSIGN_OR_RETURN(const Caller now, Identify(context));
    if (now.role == caller.role && now.name == caller.name) return absl::OkStatus();
    return PermissionDenied("the caller's certificate is now pinned for another party");
  }

  absl::StatusOr<Caller> Identify(const grpc::ServerContext& context) const {
    if (address_.is_unix()) {
      return authenticator()->FromClaim(Metadata(context, wire::kRoleKey),
                                        Metadata(context, wire::kNameKey).value_or(""));
    }
    // Asked on every call, since a connection can outlast its certificate.
    const auto pems = context.auth_context()->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME);
    if (pems.size() != 1) return Caller();
    return authenticator()->FromCertificate(std::string(pems[0].begin(), pems[0].end()));
  }

  absl::Status CheckHealth(const HealthCheckRequest& request, HealthCheckResponse* response) const {
    if (!request.service().empty() && !services_.contains(request.service())) {
      return NotFound("there is no such service");
    }
    response->set_status(HealthCheckResponse::SERVING);
    return absl::OkStatus();
  }

  // gRPC's own shutdown would spend all the grace waiting for idle clients to acknowledge it, so
  // the wait for calls is made here.
  void Stop(absl::Duration grace) {
    if (stopping_.exchange(true)) return;
    listener_.reset();
    if (!server_) return;
    WaitUntilIdle(SteadyNow() + grace);
    server_->Shutdown(wire::ToGrpcTime(SteadyNow() + std::min(grace, kFlushTime)));
    threads_.Stop();
    if (shutdown_queue_ == nullptr) return;
    grpc_completion_queue_pluck(shutdown_queue_, this, gpr_inf_future(GPR_CLOCK_MONOTONIC),
                                nullptr);
    grpc_completion_queue_shutdown(shutdown_queue_);
    grpc_completion_queue_destroy(shutdown_queue_);
  }

  void WaitUntilIdle(absl::Time deadline) {
    const MutexLock lock(mutex_);
    while (calls_ > 0 && became_idle_.WaitUntil(mutex_, deadline)) {
    }
  }

  Options options_;
  const Address address_;
  absl::flat_hash_map<std::string, Method> methods_;  // By path.
  std::set<std::string> services_;

  std::atomic<int> calls_ = 0;
  std::atomic<int> max_calls_ = 0;
  std::atomic<bool> stopping_ = false;
  mutable Mutex mutex_;
  std::shared_ptr<const Authenticator> authenticator_ ABSL_GUARDED_BY(mutex_);
  CondVar became_idle_;

  ServerThreads threads_{std::bind_front(&Server::Serve, this)};
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<UnixListener> listener_;
  // Gets an event when the shutdown that StopListening began is complete.
  grpc_completion_queue* shutdown_queue_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(const Router& router,
                                                              Options options) {
  wire::Initialise();
  SEPSET_ASSIGN_OR_RETURN(Address address, ParseAddress(options.address));
  auto server = std::make_unique<Server>(std::move(options), std::move(address));
  SEPSET_RETURN_IF_ERROR(server->Listen(router));
  return server;
}

}  // namespace sepset
