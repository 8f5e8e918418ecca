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
//   Side MakeMessage(int link);                    what it knows, restricted to the link
//   absl::Status Receive(int link, const Side&);
// Knowledge only grows, and a link is called again only when there is more to tell, so one call at
// the root reaches the fixed point, and a repeated message changes nothing.
//
// A step in which news begets news may take a turn for each link. So that a turn does not look at
// every link, such a step also has
//   std::vector<int> TakeChangedLinks();    those that may have more to be told; at first, all
template <typename Step>
class Gossip {
 public:
  template <typename... Args>
  explicit Gossip(const Neighbourhood& neighbourhood, Args&&... args)
      : neighbourhood_(neighbourhood),
        step_(neighbourhood, std::forward<Args>(args)...),
        told_(neighbourhood.size()) {}

  const Step& step() const { return step_; }

  // Returns when there is no news for any link but the caller's.
  absl::Status Spread(int caller, absl::Time deadline) {
    while (true) {
      Exchanges exchanges = News(caller);
      if (exchanges.empty()) return absl::OkStatus();
      neighbourhood_.CallAll(exchanges, deadline);
      for (const auto& exchange : exchanges) {
        SEPSET_RETURN_IF_ERROR(exchange.status);
        SEPSET_RETURN_IF_ERROR(step_.Receive(exchange.link, exchange.response.side()));
      }
    }
  }

  absl::Status Answer(int caller, const typename Step::Request& request,
                      typename Step::Response* response, absl::Time deadline) {
    SEPSET_RETURN_IF_ERROR(step_.Receive(caller, request.side()));
    SEPSET_RETURN_IF_ERROR(Spread(caller, deadline));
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

  Exchanges News(int caller) {
    Exchanges exchanges;
    for (const int link : Candidates()) {
      if (link == caller) continue;
      auto side = step_.MakeMessage(link);
      std::string bytes = side.SerializeAsString();
      if (told_[link] == bytes) continue;
      told_[link] = std::move(bytes);
      auto& exchange = exchanges.emplace_back();
      exchange.link = link;
      exchange.request.set_compilation(neighbourhood_.compilation());
      *exchange.request.mutable_side() = std::move(side);
    }
    return exchanges;
  }

  const Neighbourhood& neighbourhood_;
  Step step_;
  std::vector<std::optional<std::string>> told_;
};

}  // namespace sepset
