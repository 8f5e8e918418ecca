// A sparse graph whose edges come and go in constant time, even at a hub.
#pragma once

#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "common/graph/graph.h"

namespace sepset {

// Neighbours come in an order that changes from run to run, so no result may depend on it.
class MutableGraph {
 public:
  explicit MutableGraph(const Graph& graph) {
    neighbours_.reserve(graph.size());
    for (Node node = 0; node < graph.size(); ++node) {
      neighbours_.emplace_back(graph.neighbours(node).begin(), graph.neighbours(node).end());
    }
  }

  int degree(Node node) const { return static_cast<int>(neighbours_[node].size()); }
  bool HasEdge(Node a, Node b) const { return neighbours_[a].contains(b); }

  // Returns whether the edge was new.
  bool AddEdge(Node a, Node b) {
    return neighbours_[a].insert(b).second && neighbours_[b].insert(a).second;
  }

  void RemoveEdge(Node a, Node b) {
    RemoveArc(a, b);
    RemoveArc(b, a);
  }

  // Removes the node's edges, and returns the neighbours that it had.
  std::vector<Node> Isolate(Node node) {
    const absl::flat_hash_set<Node> former = std::exchange(neighbours_[node], {});
    for (const Node neighbour : former) RemoveArc(neighbour, node);
    return {former.begin(), former.end()};
  }

  template <typename Visit>
  void ForEachCommonNeighbour(Node a, Node b, Visit visit) const {
    if (degree(a) > degree(b)) std::swap(a, b);
    for (const Node node : neighbours_[a]) {
      if (HasEdge(b, node)) visit(node);
    }
  }

 private:
  void RemoveArc(Node from, Node to) {
    absl::flat_hash_set<Node>& set = neighbours_[from];
    set.erase(to);
    // Going through a set costs its capacity.
    if (set.capacity() > 8 * set.size() + 64) set.rehash(0);
  }

  std::vector<absl::flat_hash_set<Node>> neighbours_;
};

}  // namespace sepset
