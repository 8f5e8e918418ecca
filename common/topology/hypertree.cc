#include "common/topology/hypertree.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <span>

#include "common/base/text.h"
#include "common/topology/agent_graph.h"

namespace sepset {
namespace {

constexpr int kNone = -1;

// A breadth-first tree of the agents, from the first.
class SpanningTree {
 public:
  explicit SpanningTree(const Topology& system) : system_(system), places_(system.agents.size()) {}

  absl::Status Grow() {
    const AgentGraph graph(system_);
    order_ = {0};
    places_[0].depth = 0;
    for (size_t next = 0; next < order_.size(); ++next) {
      const int agent = order_[next];
      for (const auto& [neighbour, link] : graph.neighbours(agent)) {
        if (link == places_[agent].link) continue;
        if (places_[neighbour].depth != kNone) {
          return InvalidArgument("the links form a loop, {} - {}; exact inference needs a tree",
                                 Path(agent, neighbour), Name(agent));
        }
        places_[neighbour] = {agent, link, places_[agent].depth + 1};
        order_.push_back(neighbour);
      }
    }
    return CheckAllReached();
  }

  // The holders of a variable are connected exactly when one of them alone does not share it with
  // its parent.
  absl::Status CheckRunningIntersection() const {
    absl::flat_hash_map<std::string_view, int> tops;
    for (const int agent : std::span(order_).subspan(1)) {
      const int parent = places_[agent].parent;
      for (const std::string& variable : SharedWithParent(agent)) {
        if (parent != 0 && std::ranges::binary_search(SharedWithParent(parent), variable)) continue;
        const int top = tops.emplace(variable, parent).first->second;
        if (top == parent) continue;
        return InvalidArgument(
            "{} and {} both share {}, so every link on the path {} must share it too", Name(top),
            Name(parent), Quoted(variable), Path(top, parent));
      }
    }
    return absl::OkStatus();
  }

 private:
  struct Place {
    int parent = kNone;
    int link = kNone;  // To the parent.
    int depth = kNone;
  };

  const std::string& Name(int agent) const { return system_.agents[agent].name; }
  const std::vector<std::string>& SharedWithParent(int agent) const {
    return system_.links[places_[agent].link].shared;
  }

  absl::Status CheckAllReached() const {
    std::vector<std::string> apart;
    for (int agent = 0; agent < places_.size(); ++agent) {
      if (places_[agent].depth == kNone) apart.push_back(Name(agent));
    }
    if (apart.empty()) return absl::OkStatus();
    return InvalidArgument("the links must form a tree, but none connect {} to {}",
                           absl::StrJoin(apart, ", "), Name(0));
  }

  std::string Path(int from, int to) const {
    std::vector<std::string> up;
    std::vector<std::string> down;
    while (from != to) {
      const bool deeper = places_[from].depth >= places_[to].depth;
      int& end = deeper ? from : to;
      (deeper ? up : down).push_back(Name(end));
      end = places_[end].parent;
    }
    up.push_back(Name(from));
    up.insert(up.end(), down.rbegin(), down.rend());
    return absl::StrJoin(up, " - ");
  }

  const Topology& system_;
  std::vector<Place> places_;
  std::vector<int> order_;
};

}  // namespace

absl::Status CheckHypertree(const Topology& system) {
  if (system.sensing || system.agents.empty()) return absl::OkStatus();
  SpanningTree tree(system);
  SEPSET_RETURN_IF_ERROR(tree.Grow());
  return tree.CheckRunningIntersection();
}

}  // namespace sepset
