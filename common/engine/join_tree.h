// The junction tree refined into small nodes, after Shenoy, "Binary join trees for computing
// marginals in the Shenoy-Shafer architecture".
#pragma once

#include <vector>

#include "common/engine/engine.h"
#include "common/engine/program.h"
#include "common/engine/scope.h"

namespace sepset::inference {

// Only edges have tables: one message in each direction. All that differs between cases enters at
// the leaves. An edge goes by the index of its lower node. Scopes are in ascending order and leave
// out variables with one state.
struct JoinTree {
  struct Node {
    int parent = -1;
    absl::InlinedVector<int, kMaxInputs> children;
    bool is_leaf = false;
    Scope separator;           // Of the edge to the parent. The root's is empty.
    Scope variables;           // Of all its edges and factors.
    std::vector<int> factors;  // Their product, the node's weight, is within a double's range.
    Scope weight_scope;
  };

  // Depth first from the root, and the largest subtree last.
  std::vector<Node> nodes;
  std::vector<int> evidence_leaves;  // For each variable.
  // For each link and linkage. A link that shares nothing has one linkage without variables.
  std::vector<std::vector<int>> linkage_leaves;

  // A node's edges: side 0 leads to its parent, and side i + 1 to its i-th child.
  int Sides(int node) const { return static_cast<int>(nodes[node].children.size()) + 1; }
  int EdgeAt(int node, int side) const { return side == 0 ? node : nodes[node].children[side - 1]; }
};

inline constexpr int kMaxCliqueVariables = 64;

// No clique may have more than kMaxCliqueVariables variables with several states.
JoinTree BuildJoinTree(const Problem& problem);

}  // namespace sepset::inference
