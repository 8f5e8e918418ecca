// Cuts a junction tree into connected parts of about equal size, at small separators.
#pragma once

#include <span>
#include <vector>

#include "common/graph/junction_tree.h"

namespace sepset {

// The parts form a hypertree: part 0 is its root, and each comes after its parent.
struct Partition {
  struct Part {
    int parent = -1;
    std::vector<Node> d_sepset;  // With the parent, in ascending order.
  };
  std::vector<Part> parts;
  std::vector<int> part_of;  // By clique.
};

// Gives `parts` parts, or one for each clique if those are fewer. A part's size is its count of
// variables. The result depends only on the arguments.
Partition PartitionTree(const JunctionTree& tree, std::span<const int> state_counts, int parts);

}  // namespace sepset
