// The pattern of every step before triangulation: neighbours tell each other what they know of
// their link's variables, until nobody has news.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/links/neighbourhood.h"

namespace sepset {

// `Step` names its call's Request and Response, and has
//   Side MakeMessage(int link);             what it knows, restricted to the link
//   absl::Status Receive(int link, const Side&);
// What an agent knows only grows, and a link is called again only when its message has changed. So
// one call at the root reaches the fixed point, and a repeated message changes nothing.
//
// In some steps each message received changes the messages for other links, so there are many
// passes. To avoid looking at every link in each pass, such a step also has
//   std::vector<int> TakeChangedLinks();    those whose message may have changed; at first, all
template <typename Step>
class Gossip {
 public:
  template <typename... Args>
  explicit Gossip(const Neighbourhood& neighbourhood, Args&&... args)
      : neighbourhood_(neighbourhood),
        step_(neighbourhood, std::forward<Args>(args)...),
        last_sent_(neighbourhood.size()) {}

  const Step& step() const { return step_; }

  // Returns when there is no news for any link but the caller's.
  absl::Status Propagate(int caller, absl::Time deadline) {
    while (true) {
      Exchanges exchanges = PendingExchanges(caller);
      if (exchanges.empty()) return absl::OkStatus();
      neighbourhood_.CallAll(exchanges, deadline);
      for (const auto& exchange : exchanges) {
        SEPSET_RETURN_IF_ERROR(exchange.status);
        SEPSET_RETURN_IF_ERROR(step_.Receive(exchange.link, exchange.response.side()));
      }
    }
  }

  absl::Status Answer(int caller, const typename Step::Request& request,
                      typename Step::Response* response, const CallContext& context) {
    SEPSET_RETURN_IF_ERROR(step_.Receive(caller, request.side()));
    SEPSET_RETURN_IF_ERROR(Propagate(caller, context.deadline));
    *response->mutable_side() = step_.MakeMessage(caller);
    return absl::OkStatus();
  }

 private:
  using Exchanges = std::vector<Exchange<typename Step::Request, typename Step::Response>>;

  std::vector<int> Candidates() {
    if constexpr (requires { step_.TakeChangedLinks(); }) {
      return step_.TakeChangedLinks();
    } else {
      return neighbourhood_.LinksBut(kNoLink);
    }
  }

  Exchanges PendingExchanges(int caller) {
    Exchanges exchanges;
    for (const int link : Candidates()) {
      if (link == caller) continue;
      auto side = step_.MakeMessage(link);
      std::string bytes = side.SerializeAsString();
      if (last_sent_[link] == bytes) continue;
      last_sent_[link] = std::move(bytes);
      auto& exchange = exchanges.emplace_back();
      exchange.link = link;
      exchange.request.set_compilation(neighbourhood_.compilation());
      *exchange.request.mutable_side() = std::move(side);
    }
    return exchanges;
  }

  const Neighbourhood& neighbourhood_;
  Step step_;
  std::vector<std::optional<std::string>> last_sent_;
};

}  // namespace sepset
