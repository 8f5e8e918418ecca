// The key and certificates that a configuration names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/config/config.h"
#include "common/grpc/grpc_server.h"
#include "common/grpc/grpc_transport.h"

namespace sepset {

struct Credentials {
  std::optional<Identity> identity;
  Endpoints neighbours;
  std::vector<GrpcServer::Pin> public_pins;
  std::vector<GrpcServer::Pin> owner_pins;
  // One for each other party that has no certificate that is valid now, and so cannot connect.
  std::vector<std::string> warnings;
};

// Fails if one certificate stands for two parties, since neither could be told from the other.
absl::StatusOr<Credentials> LoadCredentials(const AgentConfig& config);

}  // namespace sepset
