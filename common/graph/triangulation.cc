#include "common/graph/triangulation.h"

#include <algorithm>

#include "common/graph/atoms.h"
#include "common/graph/elimination.h"

namespace sepset {

std::vector<Edge> Triangulate(const Graph& graph, const SearchOptions& /*options*/) {
  std::vector<Edge> fill_ins;
  for (const std::vector<Node>& atom : Atoms(graph)) {
    for (const auto [a, b] : LeastFillIns(graph.Subgraph(atom), {})) {
      fill_ins.push_back({atom[a], atom[b]});
    }
  }
  std::ranges::sort(fill_ins);
  return fill_ins;
}

}  // namespace sepset
