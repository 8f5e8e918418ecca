// Keeps a channel to one agent, and explains a failure to connect. Private to this folder.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/mutex.h"
#include "common/grpc/grpc_transport.h"
#include "common/grpc/grpc_wire.h"

namespace sepset {

// A channel that fails is replaced, not left to reconnect. The new one looks up the host again and
// inherits no back-off, and no connection to a dead agent is attempted between calls. Thread-safe.
class Dialler {
 public:
  class Handshake;
  struct Connection {
    std::shared_ptr<grpc::Channel> channel;
    std::shared_ptr<Handshake> handshake;  // Null on a Unix socket.
  };

  static absl::StatusOr<std::shared_ptr<Dialler>> Create(const std::string& agent,
                                                         const Endpoint& endpoint,
                                                         const std::optional<Identity>& identity);

  const std::string& agent() const { return agent_; }
  bool is_unix() const { return address_.is_unix(); }

  // Whether Create would make the same dialler from these.
  bool Matches(const Endpoint& endpoint, const std::optional<Identity>& identity) const;
  // Marks this dialler as replaced, so that the watchdog cancels the calls on its connections.
  void Retire() { retired_ = true; }
  bool retired() const { return retired_; }

  // Fails if our certificate is out of date, or every pinned one is.
  absl::Status CheckCertificates() const;

  // The channel in use, or a new one. Does not block.
  absl::StatusOr<Connection> Connect();
  // Makes Connect stop handing out this connection.
  void Drop(const Connection& connection);
  // A new channel, which Connect does not hand out. Does not block.
  absl::StatusOr<Connection> Dial() const;

  // Fails if the connection's latest handshake shows why gRPC reported `error`.
  absl::Status CheckHandshake(const Connection& connection, std::string_view error) const;

  absl::Status Unreachable(std::string_view reason) const;

 private:
  Dialler() = default;

  // Fails unless the agent may present this certificate now.
  static absl::Status CheckPinned(const std::vector<CertificateInfo>& pinned,
                                  const std::string& pem);

  std::string agent_;
  Endpoint endpoint_;
  Address address_;
  Identity identity_;
  CertificateInfo own_;
  std::vector<CertificateInfo> pinned_;
  std::atomic<bool> retired_ = false;

  Mutex mutex_;
  Connection current_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sepset
