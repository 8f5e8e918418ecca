// What the gRPC client and server agree on, and the set-up that they share. Private to this folder.
#pragma once

#include <grpc/support/time.h>

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/address.h"
#include "common/grpc/identity.h"
#include "common/rpc/router.h"

namespace grpc {
class ByteBuffer;
class Channel;
class ServerBuilder;
class ServerCredentials;
}  // namespace grpc

namespace sepset::wire {

// Who a caller on a Unix socket says it is.
inline constexpr char kRoleKey[] = "sepset-role";
inline constexpr char kNameKey[] = "sepset-name-bin";
// By Caller::Role.
inline constexpr std::array<const char*, 4> kRoleNames = {"stranger", "neighbour", "coordinator",
                                                          "owner"};
// The caller's exact time limit. gRPC rounds its own up by as much as 1%, which could put a
// handler's deadline after its caller's.
inline constexpr char kTimeoutKey[] = "sepset-timeout-ms";
// CallContext::call_id, in decimal.
inline constexpr char kCallIdKey[] = "sepset-call-id";
// Marks a failure as the handler's own, and not gRPC's.
inline constexpr char kAnsweredKey[] = "sepset-answered";

// Starts gRPC for the life of the process, with its log off unless GRPC_VERBOSITY is set.
void Initialise();

// Converts a steady time to gRPC's monotonic clock.
gpr_timespec ToGrpcTime(absl::Time steady);
absl::Duration TimeUntil(gpr_timespec deadline);

// "/package.Service/Method"
std::string PathOf(const google::protobuf::MethodDescriptor& method);

// Fails beyond kMaxMessageBytes.
absl::Status Serialise(const Message& message, grpc::ByteBuffer* bytes);
// Empties `bytes`.
absl::Status Parse(grpc::ByteBuffer* bytes, Message* message);

// Decides, in place of any authority or host name, whether the other end of a TLS handshake may go
// on. It is given the certificate whose key that end has proved to hold, as CertificateInfo::pem.
using CertificateCheck = std::function<bool(const std::string& certificate_pem)>;

// A channel over one connection, which it never renews.
absl::StatusOr<std::shared_ptr<grpc::Channel>> UnixChannel(const Address& address);
std::shared_ptr<grpc::Channel> TlsChannel(const Address& address, const Identity& identity,
                                          CertificateCheck check);

std::shared_ptr<grpc::ServerCredentials> TlsServerCredentials(const Identity& identity,
                                                              CertificateCheck check);
// Sets the limits and keepalive rules that match the channels'.
void ConfigureServer(grpc::ServerBuilder& builder);

}  // namespace sepset::wire
