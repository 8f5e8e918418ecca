#include "common/grpc/grpc_server.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>
#include <grpcpp/support/method_handler.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <utility>

#include "common/grpc/authenticator.h"
#include "common/grpc/grpc_wire.h"
#include "common/grpc/health.pb.h"
#include "common/grpc/unix_socket.h"
#include "common/rpc/wait.h"

namespace sepset {
namespace {

using Bytes = grpc::ByteBuffer;
using ByteStream = grpc::ServerReaderWriter<Bytes, Bytes>;
using google::protobuf::MethodDescriptor;
using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

// Idle threads that are kept, so that a call seldom has to start one.
constexpr int kSpareThreads = 8;
// How long an orderly shutdown gives the last responses to leave.
constexpr absl::Duration kFlushTime = absl::Milliseconds(50);

std::optional<std::string> Metadata(const grpc::ServerContext& context, const char* key) {
  const auto found = context.client_metadata().find(key);
  if (found == context.client_metadata().end()) return std::nullopt;
  return std::string(found->second.begin(), found->second.end());
}

// Each level of nested calls gives up a twentieth of the time left, and at most 50 ms. That is all
// the time that it has to answer in, once it has waited in vain for the next level.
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

class Stream : public ServerStream {
 public:
  // `admitted` says whether the caller still is who it was when the stream began.
  Stream(grpc::ServerContext& context, ByteStream& stream, const std::atomic<bool>& stopping,
         std::function<bool()> admitted)
      : context_(context), stream_(stream), stopping_(stopping), admitted_(std::move(admitted)) {}

  bool Read(Message* request) override {
    Bytes bytes;
    if (!stream_.Read(&bytes) || !admitted_()) return false;
    read_status_.Update(wire::Parse(&bytes, request));
    return read_status_.ok();
  }

  bool Write(const Message& response) override {
    Bytes bytes;
    write_status_.Update(wire::Serialise(response, &bytes));
    return write_status_.ok() && admitted_() && stream_.Write(bytes);
  }

  bool cancelled() const override { return stopping_ || context_.IsCancelled() || !admitted_(); }

  // What ended the stream early, which its handler cannot tell from an ordinary end.
  absl::Status status() const { return read_status_.ok() ? write_status_ : read_status_; }

 private:
  grpc::ServerContext& context_;
  ByteStream& stream_;
  const std::atomic<bool>& stopping_;
  const std::function<bool()> admitted_;
  absl::Status read_status_;
  absl::Status write_status_;
};

// What protoc would generate, but filled at run time.
class Service : public grpc::Service {
 public:
  void Add(const MethodDescriptor& method, grpc::internal::RpcMethod::RpcType type,
           grpc::internal::MethodHandler* handler) {
    const std::string& path = paths_.emplace_back(wire::PathOf(method));
    AddMethod(new grpc::internal::RpcServiceMethod(path.c_str(), type, handler));
  }

 private:
  std::deque<std::string> paths_;
};

class Server : public GrpcServer {
 public:
  Server(Options options, Address address)
      : options_(std::move(options)), address_(std::move(address)) {}
  ~Server() override { Stop(absl::ZeroDuration()); }

  absl::Status Listen(const Router& router) {
    SEPSET_RETURN_IF_ERROR(Admit(options_.pins, options_.max_concurrent_calls));
    grpc::ServerBuilder builder;
    Configure(router, builder);
    return address_.is_unix() ? ListenOnUnix(builder) : ListenOnTcp(builder);
  }

  const std::string& address() const override { return options_.address; }
  bool idle() const override { return calls_ == 0; }
  void Shutdown(absl::Duration grace) override { Stop(grace); }

  absl::Status Admit(const std::vector<Pin>& pins, int max_concurrent_calls) final {
    SEPSET_ASSIGN_OR_RETURN(Authenticator authenticator,
                            Authenticator::Create(options_.roles, pins));
    max_calls_ = max_concurrent_calls;
    // Reflection's calls are not counted by Serve, so their threads are bounded here.
    quota_.SetMaxThreads(max_concurrent_calls + 4 * kSpareThreads);
    const std::lock_guard lock(mutex_);
    authenticator_ = std::make_shared<const Authenticator>(std::move(authenticator));
    return absl::OkStatus();
  }

  void StopListening() override {
    listener_.reset();
    if (address_.is_unix() || drained_ != nullptr) return;
    // Server::Shutdown would also wait for the calls. This returns once the port is closed.
    drained_ = grpc_completion_queue_create_for_pluck(nullptr);
    grpc_server_shutdown_and_notify(server_->c_server(), drained_, this);
  }

 private:
  void Configure(const Router& router, grpc::ServerBuilder& builder) {
    health_ = {.method = MethodFor(HealthCheckRequest::descriptor()),
               .unary = [this](const CallContext&, const Message& request, Message* response) {
                 return CheckHealth(static_cast<const HealthCheckRequest&>(request),
                                    static_cast<HealthCheckResponse*>(response));
               }};
    AddUnary(health_);
    for (const auto& [type, route] : router.routes()) {
      route.unary ? AddUnary(route) : AddStream(route);
    }
    for (auto& [name, service] : services_) builder.RegisterService(&service);

    wire::ConfigureServer(builder);
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kSpareThreads);
    builder.SetResourceQuota(quota_);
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

  void AddUnary(const Router::Route& route) {
    const auto handle = [this, &route, request_type = Prototype(route.method->input_type()),
                         response_type = Prototype(route.method->output_type())](
                            Service*, grpc::ServerContext* context, const Bytes* in, Bytes* out) {
      const std::unique_ptr<Message> response(response_type->New());
      return Serve(route, *context, response.get(), [&](const CallContext& call) {
        const std::unique_ptr<Message> request(request_type->New());
        // The buffer is this call's own, and parsing frees it before the handler needs memory.
        SEPSET_RETURN_IF_ERROR(wire::Parse(const_cast<Bytes*>(in), request.get()));
        SEPSET_RETURN_IF_ERROR(route.unary(call, *request, response.get()));
        return wire::Serialise(*response, out);
      });
    };
    Service& service = services_[route.method->service()->full_name()];
    service.Add(*route.method, grpc::internal::RpcMethod::NORMAL_RPC,
                new grpc::internal::RpcMethodHandler<Service, Bytes, Bytes>(handle, &service));
  }

  // On the wire, a stream in one direction is a stream in both.
  void AddStream(const Router::Route& route) {
    const auto handle = [this, &route](Service*, grpc::ServerContext* context, ByteStream* bytes) {
      const grpc::Status status =
          Serve(route, *context, /*response=*/nullptr, [&](const CallContext& call) {
            Stream stream(*context, *bytes, stopping_,
                          [&] { return CheckStillAdmitted(*context, call.caller).ok(); });
            const absl::Status result = route.stream(call, stream);
            return stream.status().ok() ? result : stream.status();
          });
      return status.ok() && stopping_ ? ShuttingDown() : status;
    };
    Service& service = services_[route.method->service()->full_name()];
    service.Add(*route.method, grpc::internal::RpcMethod::BIDI_STREAMING,
                new grpc::internal::BidiStreamingHandler<Service, Bytes, Bytes>(handle, &service));
  }

  static grpc::Status ShuttingDown() { return {grpc::UNAVAILABLE, "it is shutting down"}; }

  template <typename Handler>
  grpc::Status Serve(const Router::Route& route, grpc::ServerContext& context,
                     const Message* response, const Handler& handler) {
    const int others = calls_++;
    const absl::Cleanup leave = [this] {
      if (--calls_ > 0 || !stopping_) return;
      const std::lock_guard lock(mutex_);
      idle_.notify_all();
    };
    if (stopping_) return ShuttingDown();

    const absl::Time start = SteadyNow();
    const absl::StatusOr<Caller> caller = Identify(context);
    const absl::Duration default_timeout =
        route.unary ? options_.default_timeout : absl::InfiniteDuration();
    const CallContext call{caller.value_or(Caller()), DeadlineOf(context, default_timeout),
                           CallIdOf(context)};
    absl::Status status = caller.status();
    // Clients send these to tell a busy agent from a frozen one.
    const bool health_check = &route == &health_;
    if (const int limit = max_calls_; others >= limit && !health_check) {
      status = ResourceExhausted("it is at its limit of {} calls at once; try again", limit);
    } else if (status.ok()) {
      status = Run(handler, call);
      if (absl::Status admitted = CheckStillAdmitted(context, call.caller); !admitted.ok()) {
        status = std::move(admitted);
      }
      if (!status.ok()) context.AddTrailingMetadata(wire::kAnsweredKey, "1");
    }
    if (options_.on_finished && !health_check) {
      options_.on_finished({route.method->name(), call.caller, status, SteadyNow() - start,
                            status.ok() ? response : nullptr});
    }
    return {static_cast<grpc::StatusCode>(status.code()), MessageOf(status)};
  }

  // An exception's text could be private, so the caller is not told it.
  template <typename Handler>
  static absl::Status Run(const Handler& handler, const CallContext& call) try {
    return handler(call);
  } catch (const std::bad_alloc&) {
    return ResourceExhausted("an agent ran out of memory");
  } catch (const std::exception&) {
    return Internal("an agent failed unexpectedly");
  }

  std::shared_ptr<const Authenticator> authenticator() const {
    const std::lock_guard lock(mutex_);
    return authenticator_;
  }

  absl::Status CheckStillAdmitted(const grpc::ServerContext& context, const Caller& caller) const {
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
    std::unique_lock lock(mutex_);
    WaitUntil(idle_, lock, SteadyNow() + grace, [&] { return calls_ == 0; });
    lock.unlock();
    server_->Shutdown(wire::ToGrpcTime(SteadyNow() + std::min(grace, kFlushTime)));
    if (drained_ == nullptr) return;
    grpc_completion_queue_pluck(drained_, this, gpr_inf_future(GPR_CLOCK_MONOTONIC), nullptr);
    grpc_completion_queue_shutdown(drained_);
    grpc_completion_queue_destroy(drained_);
  }

  Options options_;
  const Address address_;
  grpc::ResourceQuota quota_;
  Router::Route health_;
  std::map<std::string, Service> services_;

  std::atomic<int> calls_ = 0;
  std::atomic<int> max_calls_ = 0;
  std::atomic<bool> stopping_ = false;
  mutable std::mutex mutex_;
  std::shared_ptr<const Authenticator> authenticator_;  // Guarded by the mutex.
  std::condition_variable idle_;

  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<UnixListener> listener_;
  grpc_completion_queue* drained_ =
      nullptr;  // Told when the shutdown that StopListening began ends.
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(const Router& router,
                                                              Options options) {
  wire::Initialise();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  SEPSET_ASSIGN_OR_RETURN(Address address, ParseAddress(options.address));
  auto server = std::make_unique<Server>(std::move(options), std::move(address));
  SEPSET_RETURN_IF_ERROR(server->Listen(router));
  return server;
}

}  // namespace sepset
