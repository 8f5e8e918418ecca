// Calls to agents in other processes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/grpc/identity.h"
#include "common/rpc/router.h"
#include "common/rpc/transport.h"

namespace sepset {

// The largest request or response: twice what the largest belief takes.
inline constexpr int kMaxMessageBytes = 512 << 20;

struct Endpoint {
  // "unix:PATH", which is plain, or "HOST:PORT", which is mutual TLS.
  std::string address;
  // For TLS, the certificates that the agent may present, whatever HOST is.
  std::vector<std::string> certificate_pems;

  bool operator==(const Endpoint&) const = default;
};

using Endpoints = std::map<std::string, Endpoint>;

// The client's end of a streaming call, which destruction cancels. One thread may read while
// another writes.
class ClientStream {
 public:
  virtual ~ClientStream() = default;
  // Sends a further request, if the method takes a stream of them. False once the call is over.
  virtual bool Write(const Message& request) = 0;
  // Tells such a method that no more requests will come.
  virtual void CloseWrites() = 0;
  // False once the call is over.
  virtual bool Read(Message* response) = 0;
  // How the call ended. Call it once, after Read has returned false.
  virtual absl::Status Finish() = 0;
};

// Connects on first use, and again whenever needed. An agent that is not listening has a second and
// a half to appear, and one that falls silent during a call is given up after six seconds, however
// slow its link. The status is then kUnavailable, as it is for a wrong or expired certificate at
// either end. A unary call whose connection breaks is sent again under the same call id, so its
// handler runs once.
class GrpcTransport : public Transport {
 public:
  // `self` is what agents on Unix sockets are told; over TLS they go by `identity`, which is needed
  // only then.
  static absl::StatusOr<std::unique_ptr<GrpcTransport>> Create(
      const Caller& self, const Endpoints& agents, const std::optional<Identity>& identity);

  // Starts the streaming method that takes `request`, and sends that. The stream must not outlive
  // the transport.
  virtual absl::StatusOr<std::unique_ptr<ClientStream>> OpenStream(std::string_view agent,
                                                                   const Message& request,
                                                                   absl::Time deadline) = 0;

  // Takes new addresses and certificates, or fails and changes nothing. A call under way to an
  // agent that they affect is sent again, on a new connection.
  virtual absl::Status Reconfigure(const Endpoints& agents,
                                   const std::optional<Identity>& identity) = 0;

  // Ends every call and stream with kCancelled, and every later one until Resume.
  virtual void Shutdown() = 0;
  virtual void Resume() = 0;
};

}  // namespace sepset
