// A join tree under construction, which has no root yet.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "common/engine/join_tree.h"

namespace sepset::inference {

// The powers of two that a node's folded factors may span.
inline constexpr int kMaxWeightRange = 600;

class DraftTree {
 public:
  struct Factor {
    int index;
    Scope scope;
    int range;  // Bounds the magnitude of the binary exponent of every value but zero.
  };

  explicit DraftTree(const Domain& domain) : domain_(domain) {}

  int AddEdge(Scope scope);
  // Each edge must end up in two nodes.
  int AddNode(std::span<const int> edges, std::span<const Factor* const> factors = {});
  int AddLeaf(int edge);
  const Scope& scope(int edge) const { return edges_[edge].scope; }

  // Joins neighbours wherever one larger node costs less than the tables between them.
  void MergeNodes();
  // Hangs the tree from `top`, a leaf without variables that is itself left out. `numbers`
  // receives the index that each node has in the result.
  std::vector<JoinTree::Node> Root(int top, std::vector<int>& numbers) &&;

 private:
  struct Edge {
    Scope scope;
    std::array<int, 2> ends = {-1, -1};
    int Opposite(int node) const { return ends[0] == node ? ends[1] : ends[0]; }
  };
  struct Node {
    absl::InlinedVector<int, kMaxInputs + 1> edges;
    bool is_leaf = false;
    Scope variables;
    std::vector<int> factors;
    Scope weight_scope;
    int range = 0;
  };

  double Cost(int sides, const Scope& variables, const Scope& weight_scope) const;
  void MergeIfCheaper(int edge);

  const Domain& domain_;
  std::vector<Edge> edges_;
  std::vector<Node> nodes_;
};

}  // namespace sepset::inference
