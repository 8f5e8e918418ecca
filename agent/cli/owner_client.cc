#include "agent/cli/owner_client.h"
#include "common/base/clock.h"

namespace sepset {

std::vector<Option> ClientFlags::ClientOptions(std::vector<Option> own) {
  own = Options(std::move(own));
  own.push_back({"--timeout", &timeout, "How long to wait for the agent (default: 30s)"});
  return own;
}

absl::StatusOr<OwnerClient> OwnerClient::Create(const ClientFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const AgentConfig config, flags.Read());
  OwnerClient client;
  client.agent_ = config.name;
  client.start_command_ = flags.system.empty() ? "sepset-agent serve" : "sepset up " + flags.system;
  client.deadline_ = SteadyNow() + flags.timeout;
  const Endpoints endpoints = {{config.name, {"unix:" + config.owner.socket.string()}}};
  SEPSET_ASSIGN_OR_RETURN(client.transport_,
                          GrpcTransport::Create({Caller::Role::kOwner}, endpoints, std::nullopt));
  return client;
}

absl::Status OwnerClient::Call(const Message& request, Message* response) const {
  absl::Status status = transport_->CallOne(agent_, request, response, deadline_);
  if (!absl::IsUnavailable(status) || !MessageOf(status).ends_with("nothing is listening there")) {
    return status;
  }
  return Unavailable("{}; start it with `{}`", MessageOf(status), start_command_);
}

absl::StatusOr<std::unique_ptr<ClientStream>> OwnerClient::OpenStream(
    const Message& request) const {
  return transport_->OpenStream(agent_, request, absl::InfiniteFuture());
}

}  // namespace sepset
