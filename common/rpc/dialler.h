// Keeps a channel to one agent, and explains why none can be had. Private to this folder.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "common/rpc/grpc_transport.h"
#include "common/rpc/grpc_wire.h"

namespace sepset {

// A channel that fails is dropped, never revived. The next one looks the host up afresh and owes no
// back-off, and nothing knocks at a dead agent's door between calls. Thread-safe.
class Dialler {
 public:
  struct Handshake;
  struct Connection {
    std::shared_ptr<grpc::Channel> channel;
    std::shared_ptr<Handshake> handshake;  // Null on a Unix socket.
  };

  // `identity` must outlive the dialler.
  static absl::StatusOr<std::unique_ptr<Dialler>> Create(const std::string& agent,
                                                         const Endpoint& endpoint,
                                                         const std::optional<Identity>& identity);

  const std::string& agent() const { return agent_; }
  bool is_unix() const { return address_.is_unix(); }

  // Fails if our certificate or the pinned one is out of date.
  absl::Status CheckCertificates() const;

  // The channel in use, or a new one. Does not block.
  absl::StatusOr<Connection> Connect();
  void Drop(const Connection& connection);

  // Fails if the connection's latest handshake shows why gRPC reported `error`.
  absl::Status CheckHandshake(const Connection& connection, std::string_view error) const;

  absl::Status Unreachable(std::string_view reason) const;

 private:
  Dialler() = default;

  std::string agent_;
  std::string address_text_;
  Address address_;
  const Identity* identity_ = nullptr;
  CertificateInfo own_;
  CertificateInfo pinned_;

  std::mutex mutex_;
  Connection current_;
};

}  // namespace sepset
