// A simple undirected graph over the nodes 0 .. size() - 1.
#pragma once

#include <compare>
#include <span>
#include <vector>

namespace sepset {

using Node = int;

struct Edge {
  Node a;
  Node b;
  friend auto operator<=>(const Edge&, const Edge&) = default;
};

class Graph {
 public:
  Graph() = default;
  // Repeated edges and loops are dropped.
  explicit Graph(int size, std::span<const Edge> edges = {});

  int size() const { return static_cast<int>(neighbours_.size()); }
  // In ascending order.
  std::span<const Node> neighbours(Node node) const { return neighbours_[node]; }
  bool HasEdge(Node a, Node b) const;
  bool IsClique(std::span<const Node> nodes) const;
  // Every edge once, with a < b, in ascending order.
  std::vector<Edge> Edges() const;

  // Returns the edges that were new, with a < b, in ascending order.
  std::vector<Edge> AddEdges(std::span<const Edge> edges);

  // The subgraph that `nodes` span; its node i is nodes[i].
  Graph Subgraph(std::span<const Node> nodes) const;

 private:
  std::vector<std::vector<Node>> neighbours_;
};

// The nodes of any of the sets, in ascending order.
std::vector<Node> UnionOf(std::span<const std::vector<Node>> sets);

// The numbers of `nodes` in the subgraph that `ascending` span, which must hold them all.
std::vector<Node> Renumber(std::vector<Node> nodes, std::span<const Node> ascending);

}  // namespace sepset
