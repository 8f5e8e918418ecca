// Keeps a channel to one agent, and explains why none can be had. Private to this folder.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/grpc/grpc_transport.h"
#include "common/grpc/grpc_wire.h"

namespace sepset {

// A channel that fails is dropped, never revived. The next one looks the host up afresh and owes no
// back-off, and nothing knocks at a dead agent's door between calls. Thread-safe.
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
  // Says that another has taken its place, and that its connections are not to be used.
  void Retire() { retired_ = true; }
  bool retired() const { return retired_; }

  // Fails if our certificate is out of date, or every pinned one is.
  absl::Status CheckCertificates() const;

  // The channel in use, or a new one. Does not block.
  absl::StatusOr<Connection> Connect();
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

  std::mutex mutex_;
  Connection current_;
};

}  // namespace sepset
