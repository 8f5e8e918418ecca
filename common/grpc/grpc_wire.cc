#include "common/grpc/grpc_wire.h"

#include <absl/synchronization/mutex.h>
#include <google/protobuf/stubs/logging.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

#include "common/base/clock.h"
#include "common/grpc/grpc_transport.h"
#include "common/grpc/unix_socket.h"

namespace sepset::wire {
namespace {

namespace tls = grpc::experimental;

using Setting = std::pair<const char*, int>;

constexpr Setting kCommonSettings[] = {
    {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMaxMessageBytes},
    // Bookkeeping and filters that would only add to each call's latency. Without the compression
    // filters, a small message cannot unpack into a huge one either.
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
    {GRPC_ARG_MINIMAL_STACK, 1},
    {GRPC_ARG_ENABLE_DEADLINE_CHECKS, 1},
};

constexpr Setting kClientSettings[] = {
    // A ping queues behind a large message, so Liveness judges the agent instead. These two only
    // have the kernel close a connection on which nothing sent is taken for 30 s.
    {GRPC_ARG_KEEPALIVE_TIME_MS, 24 * 3'600'000},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 30'000},
    // Despite its name, the time limit for connecting.
    {GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000},
    {GRPC_ARG_DNS_ARES_QUERY_TIMEOUT_MS, 5000},
    // An error's message travels as metadata, and may list many variables.
    {GRPC_ARG_MAX_METADATA_SIZE, 1 << 20},
    // Otherwise a new channel would share an old one's connection, and inherit its back-off.
    {GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1},
    {GRPC_ARG_ENABLE_RETRIES, 0},
    {GRPC_ARG_ENABLE_HTTP_PROXY, 0},
    {GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1},
};

constexpr Setting kServerSettings[] = {
    // Otherwise two daemons would silently share a port.
    {GRPC_ARG_ALLOW_REUSEPORT, 0},
    {GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000},
    // Accept the clients' pings, however frequent.
    {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
    // Frees the thread of a stream whose client has vanished. The reply to a ping may have to wait
    // behind megabytes on a slow link.
    {GRPC_ARG_KEEPALIVE_TIME_MS, 60'000},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 900'000},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
};

grpc::ChannelArguments ClientArguments() {
  grpc::ChannelArguments arguments;
  for (const auto& [key, value] : kCommonSettings) arguments.SetInt(key, value);
  for (const auto& [key, value] : kClientSettings) arguments.SetInt(key, value);
  return arguments;
}

class Verifier : public tls::ExternalCertificateVerifier {
 public:
  explicit Verifier(CertificateCheck check) : check_(std::move(check)) {}

  bool Verify(tls::TlsCustomVerificationCheckRequest* request,
              std::function<void(grpc::Status)> /*later*/, grpc::Status* now) override {
    const grpc::string_ref pem = request->peer_cert();
    *now = check_(std::string(pem.begin(), pem.end()))
               ? grpc::Status::OK
               : grpc::Status(grpc::StatusCode::UNAUTHENTICATED, "certificate refused");
    return true;
  }

  void Cancel(tls::TlsCustomVerificationCheckRequest* /*request*/) override {}

 private:
  CertificateCheck check_;
};

std::shared_ptr<tls::CertificateProviderInterface> Provider(const Identity& identity) {
  return std::make_shared<tls::StaticDataCertificateProvider>(
      identity.certificate_pem,
      std::vector<tls::IdentityKeyCertPair>{{identity.key_pem, identity.certificate_pem}});
}

void UseCheck(CertificateCheck check, tls::TlsCredentialsOptions& options) {
  options.watch_identity_key_cert_pairs();
  options.set_certificate_verifier(
      tls::ExternalCertificateVerifier::Create<Verifier>(std::move(check)));
}

absl::Status CheckSize(const Message& message, size_t bytes) {
  if (bytes <= kMaxMessageBytes) return absl::OkStatus();
  return ResourceExhausted("a {} would exceed the limit of {} MiB for one message",
                           message.GetDescriptor()->name(), kMaxMessageBytes >> 20);
}

}  // namespace

void Initialise() {
  static std::once_flag once;
  std::call_once(once, [] {
    if (std::getenv("GRPC_VERBOSITY") == nullptr) {
      gpr_set_log_function([](gpr_log_func_args* /*entry*/) {});
      google::protobuf::SetLogHandler(nullptr);
    }
    // Debian's Abseil checks every lock for cycles, which takes much of a call's time.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    RaiseDescriptorLimit();
    grpc_init();
  });
}

gpr_timespec ToGrpcTime(absl::Time steady) {
  // Both conversions saturate, so an infinite time stays infinite.
  return gpr_time_add(
      gpr_now(GPR_CLOCK_MONOTONIC),
      gpr_time_from_micros(absl::ToInt64Microseconds(steady - SteadyNow()), GPR_TIMESPAN));
}

absl::Duration TimeUntil(gpr_timespec deadline) {
  if (gpr_time_cmp(deadline, gpr_inf_future(deadline.clock_type)) == 0) {
    return absl::InfiniteDuration();
  }
  const gpr_timespec left = gpr_time_sub(deadline, gpr_now(deadline.clock_type));
  return absl::Seconds(left.tv_sec) + absl::Nanoseconds(left.tv_nsec);
}

std::string PathOf(const google::protobuf::MethodDescriptor& method) {
  return "/" + method.service()->full_name() + "/" + method.name();
}

absl::Status Serialise(const Message& message, grpc::ByteBuffer* bytes) {
  SEPSET_RETURN_IF_ERROR(CheckSize(message, message.ByteSizeLong()));
  bool owned = false;
  if (grpc::SerializationTraits<Message>::Serialize(message, bytes, &owned).ok()) return {};
  return Internal("a {} could not be encoded", message.GetDescriptor()->name());
}

absl::Status Parse(grpc::ByteBuffer* bytes, Message* message) {
  // The minimal stack leaves out gRPC's own check.
  SEPSET_RETURN_IF_ERROR(CheckSize(*message, bytes->Length()));
  if (grpc::SerializationTraits<Message>::Deserialize(bytes, message).ok()) return {};
  return InvalidArgument("a {} is malformed, or holds text that is not UTF-8",
                         message->GetDescriptor()->name());
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> UnixChannel(const Address& address) {
  SEPSET_ASSIGN_OR_RETURN(FileDescriptor socket, ConnectUnix(address.socket_path));
  return grpc::CreateCustomInsecureChannelFromFd("unix", socket.Release(), ClientArguments());
}

std::shared_ptr<grpc::Channel> TlsChannel(const Address& address, const Identity& identity,
                                          CertificateCheck check) {
  tls::TlsChannelCredentialsOptions options;
  options.set_certificate_provider(Provider(identity));
  // No chain is verified, so the root is never used. Without one, gRPC would load the system's.
  options.watch_root_certs();
  options.set_verify_server_certs(false);
  options.set_check_call_host(false);
  UseCheck(std::move(check), options);
  return grpc::CreateCustomChannel(fmt::format("dns:///{}:{}", address.host, address.port),
                                   tls::TlsCredentials(options), ClientArguments());
}

std::shared_ptr<grpc::ServerCredentials> TlsServerCredentials(const Identity& identity,
                                                              CertificateCheck check) {
  // Without root certificates the handshake lists no acceptable issuers, so a stranger learns no
  // party's name. Go clients would also withhold their certificate if a list lacked its issuer.
  tls::TlsServerCredentialsOptions options(Provider(identity));
  options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_BUT_DONT_VERIFY);
  UseCheck(std::move(check), options);
  return tls::TlsServerCredentials(options);
}

void ConfigureServer(grpc::ServerBuilder& builder) {
  for (const auto& [key, value] : kCommonSettings) builder.AddChannelArgument(key, value);
  for (const auto& [key, value] : kServerSettings) builder.AddChannelArgument(key, value);
}

}  // namespace sepset::wire
