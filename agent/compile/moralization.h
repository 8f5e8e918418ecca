// Cooperative moralization: each agent ends with the system's moral graph over its own variables.
#pragma once

#include <vector>

#include "agent/links/neighbourhood.h"
#include "common/graph/graph.h"

namespace sepset {

// A step of Gossip. Bare graphs take part too, which makes neighbours graph-consistent.
class Moralization {
 public:
  using Request = v1::ShareMoralLinksRequest;
  using Response = v1::ShareMoralLinksResponse;

  Moralization(const Neighbourhood& neighbourhood, const std::vector<bool>& uses_own_table);

  v1::Edges MakeMessage(int link) const { return neighbourhood_.link(link).Restrict(graph_); }
  absl::Status Receive(int link, const v1::Edges& theirs);

  const Graph& graph() const { return graph_; }

 private:
  const Neighbourhood& neighbourhood_;
  Graph graph_;
};

}  // namespace sepset
