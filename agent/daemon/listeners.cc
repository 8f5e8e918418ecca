#include "agent/daemon/listeners.h"

#include <utility>

namespace sepset {
namespace {

// A neighbour may have three calls open at once, from PushAndSave, Maintain and a communication,
// and may be repeating one of them.
constexpr int kCallsPerNeighbour = 4;

// The owner's socket comes last, so that an agent that answers its owner is up for everyone. An
// empty address means no listener.
std::array<GrpcServer::Options, 3> WantedListeners(const AgentConfig& config,
                                                   const Credentials& credentials) {
  std::array<GrpcServer::Options, 3> wanted;
  auto& [public_listener, owner_listener, owner_socket] = wanted;
  public_listener = {.address = config.listen,
                     .roles = {Caller::Role::kNeighbour, Caller::Role::kCoordinator},
                     .pins = credentials.public_pins};
  public_listener.max_concurrent_calls +=
      kCallsPerNeighbour * static_cast<int>(config.neighbours.size());
  if (!config.listen.starts_with("unix:")) public_listener.identity = credentials.identity;
  if (!config.owner.listen.empty()) {
    owner_listener = {.address = config.owner.listen,
                      .roles = {Caller::Role::kOwner},
                      .identity = credentials.identity,
                      .pins = credentials.owner_pins};
  }
  owner_socket = {.address = "unix:" + config.owner.socket.string(),
                  .roles = {Caller::Role::kOwner}};
  return wanted;
}

}  // namespace

Listeners::Listeners(const Router* router, const Log* log, OnFinished on_finished)
    : router_(router), log_(log), on_finished_(std::move(on_finished)) {}

absl::Status Listeners::Apply(const AgentConfig& config, const Credentials& credentials) {
  const auto wanted = WantedListeners(config, credentials);
  // Every address is given up before any is taken, since one listener may take over another's.
  for (size_t i = 0; i < wanted.size(); ++i) {
    auto& [options, server, former] = listeners_[i];
    std::erase_if(former, [](const auto& old) { return old->idle(); });
    if (server &&
        (options.address != wanted[i].address || options.identity != wanted[i].identity)) {
      server->StopListening();
      former.push_back(std::exchange(server, nullptr));
    }
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (listeners_[i].server || wanted[i].address.empty()) continue;
    SEPSET_RETURN_IF_ERROR(Start(listeners_[i], wanted[i]));
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    const auto reconfigure = [&](GrpcServer& server) {
      return server.Reconfigure(wanted[i].pins, wanted[i].max_concurrent_calls);
    };
    if (listeners_[i].server) SEPSET_RETURN_IF_ERROR(reconfigure(*listeners_[i].server));
    for (const auto& server : listeners_[i].former) SEPSET_RETURN_IF_ERROR(reconfigure(*server));
  }
  return absl::OkStatus();
}

absl::Status Listeners::Start(Listener& listener, const GrpcServer::Options& options) {
  listener.options = options;
  listener.options.on_finished = on_finished_;
  SEPSET_ASSIGN_OR_RETURN(listener.server, GrpcServer::Start(*router_, listener.options));
  log_->Write(Log::Level::kInfo, "listening",
              {{"for", options.roles.front() == Caller::Role::kOwner ? "owner" : "neighbours"},
               {"address", listener.server->address()}});
  return absl::OkStatus();
}

std::vector<std::future<void>> Listeners::Shutdown(absl::Duration grace) {
  std::vector<std::future<void>> stopping;
  const auto stop = [&](GrpcServer* server) {
    stopping.push_back(std::async(std::launch::async, &GrpcServer::Shutdown, server, grace));
  };
  for (const Listener& listener : listeners_) {
    if (listener.server) stop(listener.server.get());
    for (const auto& server : listener.former) stop(server.get());
  }
  return stopping;
}

}  // namespace sepset
