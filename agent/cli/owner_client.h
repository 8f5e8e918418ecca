// How a subcommand calls its agent.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/cli/config_flags.h"
#include "common/grpc/grpc_transport.h"

namespace sepset {

struct ClientFlags : ConfigFlags {
  std::vector<Option> ClientOptions(std::vector<Option> own);

  absl::Duration timeout = absl::Seconds(30);
};

// Talks to an agent on its owner's socket.
class OwnerClient {
 public:
  static absl::StatusOr<OwnerClient> Create(const ClientFlags& flags);

  const std::string& agent() const { return agent_; }

  // The timeout covers all of a command's calls together.
  absl::Status Call(const Message& request, Message* response) const;
  // The stream has no deadline, but it fails if the agent stops responding.
  absl::StatusOr<std::unique_ptr<ClientStream>> OpenStream(const Message& request) const;

 private:
  std::string agent_;
  std::string start_command_;  // Suggested to the user if the agent is not running.
  absl::Time deadline_;
  std::unique_ptr<GrpcTransport> transport_;
};

}  // namespace sepset
