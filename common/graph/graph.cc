#include "common/graph/graph.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace sepset {

Graph::Graph(int size, std::span<const Edge> edges) : neighbours_(size) {
  for (const auto [a, b] : edges) {
    if (a == b) continue;
    neighbours_[a].push_back(b);
    neighbours_[b].push_back(a);
  }
  for (std::vector<Node>& list : neighbours_) {
    std::ranges::sort(list);
    list.erase(std::unique(list.begin(), list.end()), list.end());
  }
}

bool Graph::HasEdge(Node a, Node b) const { return std::ranges::binary_search(neighbours_[a], b); }

bool Graph::IsClique(std::span<const Node> nodes) const {
  for (const Node a : nodes) {
    for (const Node b : nodes) {
      if (a < b && !HasEdge(a, b)) return false;
    }
  }
  return true;
}

std::vector<Edge> Graph::Edges() const {
  std::vector<Edge> edges;
  for (Node a = 0; a < size(); ++a) {
    for (const Node b : neighbours_[a]) {
      if (a < b) edges.push_back({a, b});
    }
  }
  return edges;
}

std::vector<Edge> Graph::AddEdges(std::span<const Edge> edges) {
  std::vector<Edge> arcs;
  for (const auto [a, b] : edges) {
    if (a == b || HasEdge(a, b)) continue;
    arcs.push_back({a, b});
    arcs.push_back({b, a});
  }
  std::ranges::sort(arcs);
  arcs.erase(std::unique(arcs.begin(), arcs.end()), arcs.end());

  for (auto arc = arcs.begin(); arc != arcs.end();) {
    const Node from = arc->a;
    std::vector<Node>& list = neighbours_[from];
    // In place, since a hub may gain its edges one call at a time.
    const auto old_size = std::ssize(list);
    const auto moved = std::ranges::lower_bound(list, arc->b) - list.begin();
    for (; arc != arcs.end() && arc->a == from; ++arc) list.push_back(arc->b);
    std::inplace_merge(list.begin() + moved, list.begin() + old_size, list.end());
  }
  std::erase_if(arcs, [](Edge arc) { return arc.a > arc.b; });
  return arcs;
}

Graph Graph::Subgraph(std::span<const Node> nodes) const {
  Graph subgraph(static_cast<int>(nodes.size()));
  absl::flat_hash_map<Node, Node> index(nodes.size());
  for (Node i = 0; i < subgraph.size(); ++i) index[nodes[i]] = i;

  for (Node i = 0; i < subgraph.size(); ++i) {
    std::vector<Node>& list = subgraph.neighbours_[i];
    // A hub lies in many small subgraphs, which must not each pay for all its neighbours.
    if (neighbours_[nodes[i]].size() > 4 * nodes.size()) {
      for (Node j = 0; j < subgraph.size(); ++j) {
        if (HasEdge(nodes[i], nodes[j])) list.push_back(j);
      }
      continue;
    }
    for (const Node neighbour : neighbours_[nodes[i]]) {
      if (const auto found = index.find(neighbour); found != index.end()) {
        list.push_back(found->second);
      }
    }
    std::ranges::sort(list);
  }
  return subgraph;
}

std::vector<Node> UnionOf(std::span<const std::vector<Node>> sets) {
  std::vector<Node> all;
  for (const std::vector<Node>& set : sets) all.insert(all.end(), set.begin(), set.end());
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

std::vector<Node> Renumber(std::vector<Node> nodes, std::span<const Node> ascending) {
  for (Node& node : nodes) {
    node = static_cast<Node>(std::ranges::lower_bound(ascending, node) - ascending.begin());
  }
  return nodes;
}

}  // namespace sepset
