// A system's agents by number, and who is linked to whom.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string_view>
#include <vector>

#include "common/topology/system.h"

namespace sepset {

// Agents and links are numbered as in the system, which must outlive the graph.
class AgentGraph {
 public:
  struct Neighbour {
    int agent;
    int link;
  };

  explicit AgentGraph(const Topology& system);

  int size() const { return static_cast<int>(neighbours_.size()); }
  // Of a name that is in the system.
  int Id(std::string_view name) const { return ids_.at(name); }
  // Of a name that a user gave.
  absl::StatusOr<int> Find(std::string_view name) const;
  // In the order of the links.
  const std::vector<Neighbour>& neighbours(int agent) const { return neighbours_[agent]; }

 private:
  const Topology& system_;
  absl::flat_hash_map<std::string_view, int> ids_;
  std::vector<std::vector<Neighbour>> neighbours_;
};

}  // namespace sepset
