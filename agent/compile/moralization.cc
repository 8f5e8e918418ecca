#include "agent/compile/moralization.h"

#include "common/model/moral_graph.h"

namespace sepset {

Moralization::Moralization(const Neighbourhood& neighbourhood,
                           const std::vector<bool>& uses_own_table)
    : neighbourhood_(neighbourhood), graph_(MoralGraph(neighbourhood.model(), uses_own_table)) {}

absl::Status Moralization::Receive(int link, const v1::Edges& theirs) {
  graph_.AddEdges(neighbourhood_.link(link).Resolve(theirs));
  return absl::OkStatus();
}

}  // namespace sepset
