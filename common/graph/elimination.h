// Node elimination, as in Xiang, "Cooperative triangulation in MSBNs without revealing subnet
// structures".
#pragma once

#include <span>
#include <vector>

#include "common/graph/graph.h"

namespace sepset {

// The fill-ins of eliminating in the order (N \ last, last), always taking the node that needs the
// fewest, and the lowest of equals. There are none exactly when the graph is eliminable in that
// order. Edges have a < b and are in ascending order.
std::vector<Edge> LeastFillIns(const Graph& graph, std::span<const Node> last);

// LeastFillIns for one set after another, in a graph that grows meanwhile. A simplicial node that
// none of a run of sets holds has no part in their fill-ins, so it is eliminated once for the run.
class LeastFillSeries {
 public:
  // `graph` must outlive the series.
  LeastFillSeries(const Graph& graph, std::vector<std::vector<Node>> lasts);

  // LeastFillIns(graph, lasts[index]). Indices must ascend, and between two calls the graph may
  // gain only the fill-ins returned, and edges within the sets from the first index to the second.
  std::vector<Edge> FillIns(int index);

 private:
  struct Run {
    int begin;
    int end;
    std::vector<Node> nodes;  // Those that matter to its sets, in ascending order.
  };

  const Graph& graph_;
  const std::vector<std::vector<Node>> lasts_;
  std::vector<Run> runs_;  // Each is a half of the one before.
};

// Takes linear time.
bool IsChordal(const Graph& graph);

}  // namespace sepset
