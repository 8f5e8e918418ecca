// The hypertree, hung from one of its agents.
#pragma once

#include <string_view>
#include <vector>

#include "common/topology/system.h"

namespace sepset {

struct RootedTree {
  std::vector<int> order;   // The agents, breadth first from the root.
  std::vector<int> parent;  // By agent; -1 at the root.

  int root() const { return order.front(); }
};

// Without a `root` it takes a centre, from which messages have the shortest way to go.
absl::StatusOr<RootedTree> RootHypertree(const Topology& system, std::string_view root = {});

}  // namespace sepset
