// The order in which messages are computed, and where they are stored.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "common/engine/join_tree.h"

namespace sepset::inference {

// Every message that some question may need. Table n, for a node n, is its message to its parent,
// which for a leaf is an input.
struct Schedule {
  // Computes the message that `node` sends over one of its sides, from those over the others.
  struct Step {
    int node;
    int side;
    int output;
    int input_count = 0;
    std::array<int, kMaxInputs> inputs = {};
    std::span<const int> input_tables() const {
      return {inputs.data(), inputs.data() + input_count};
    }
  };
  struct Table {
    int edge;  // Gives its layout.
    // Neither an upward message nor a result: only later steps of the same pass read it.
    bool transient = false;
  };

  // Each comes after those that it reads. The upward ones are first, and the root's is their last.
  std::vector<Step> steps;
  int upward_steps = 0;
  std::vector<Table> tables;
  int ones = 0;                      // A table of ones, as large as any linkage.
  std::vector<int> marginal_tables;  // The message to each variable's leaf.
  // For each link, the message to each linkage's leaf that leaves out all of the link's leaves.
  std::vector<std::vector<int>> belief_tables;

  // The indices, in order, of the steps that `wanted` tables depend on.
  std::vector<int> StepsFor(std::span<const int> wanted) const;
};

Schedule BuildSchedule(const JoinTree& tree);

// Where each table starts in an arena, in entries.
struct Placement {
  std::vector<size_t> offsets;
  size_t entries = 0;
  bool reuses_memory = false;  // If so, a transient table lasts only until its last reader has run.
};

Placement Place(const Schedule& schedule, std::span<const uint32_t> sizes, bool reuse_memory);

}  // namespace sepset::inference
