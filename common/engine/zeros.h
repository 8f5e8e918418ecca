// Finds the entries that the factors' zeros rule out in every case, after Jensen and Andersen,
// "Approximations in Bayesian belief universes for knowledge-based systems".
#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "common/engine/join_tree.h"
#include "common/engine/program.h"

namespace sepset::inference {

// An entry of a node or an edge is live if it extends to a joint state at which no factor is zero.
class LiveEntries {
 public:
  static constexpr uint32_t kDead = ~uint32_t{0};

  // Takes every entry for live, without a search.
  LiveEntries(const Domain& domain, const JoinTree& tree);
  // `upward` has the dense program from each node, other than a leaf, to its parent. If a stop is
  // requested, the result is incomplete and must not be used.
  LiveEntries(const Domain& domain, const JoinTree& tree, std::span<const Program> upward,
              const std::stop_token& stop);

  int64_t in_node(int node) const { return node_counts_[node]; }
  uint32_t in_edge(int edge) const { return edge_counts_[edge]; }

  // Where each entry of an edge goes in its tables, or kDead. If they are `packed`, that is its
  // rank among the live entries.
  std::vector<uint32_t> Positions(int edge, bool packed) const;

  // A node's live entries, as SparseProgram takes them. `packed` has a flag for each edge.
  std::vector<uint32_t> List(int node, const Program& upward,
                             const std::vector<bool>& packed) const;

 private:
  void Collect(int node, const Program& upward, bool has_zeros);
  void Distribute(int node, const Program& upward, bool has_zeros);
  bool IsFull(int edge) const { return edge_counts_[edge] == marks_[edge].size(); }
  bool ChildrenAreFull(int node) const;
  template <typename Wanted, typename Visit>
  void Scan(int node, const Program& upward, Wanted wanted, Visit visit) const;

  const JoinTree& tree_;
  std::vector<std::vector<uint8_t>> marks_;  // For each entry of each edge.
  std::vector<uint32_t> edge_counts_;
  std::vector<int64_t> node_counts_;
};

}  // namespace sepset::inference
