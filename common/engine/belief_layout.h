// How the entries of a link's beliefs correspond to those of the engine's tables.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/base/status.h"
#include "common/engine/belief.h"
#include "common/engine/engine.h"
#include "common/engine/scope.h"

namespace sepset::inference {

// Some consecutive cases, and the lanes of the tables that hold them. Further lanes are idle.
struct Block {
  int first;
  int count;
  int lanes;
};

// A slot is an entry of a belief that is live. At all others this subnet's own factors are zero, so
// what it sends is zero and what it receives does not matter.
class BeliefLayout {
 public:
  struct Linkage {
    size_t first_slot = 0;
    std::vector<uint32_t> positions;  // For each of its slots, the entry of its table.
    // For each entry of its table, a number for the state of its separator.
    std::vector<uint32_t> groups;
    uint32_t group_count = 0;
  };

  // `positions` says where each entry of a table over the linkage's varying variables is stored,
  // unless it is dead.
  void AddLinkage(const Problem& problem, const JunctionTree::Clique& linkage,
                  std::span<const uint32_t> positions, size_t table_size);

  const Linkage& linkage(int index) const { return linkages_[index]; }
  size_t slots() const { return entries_.size(); }

  absl::Status Validate(int cases, const Belief& belief) const;

  // For each slot, its rank among the entries that `belief` lists, or -1.
  std::vector<int> Locate(const Belief& belief) const;
  // Copies one linkage's entries into its table, given what Locate found.
  template <typename Number>
  void Read(const Belief& belief, std::span<const int> ranks, int linkage, Block block,
            Number* table) const;

  // A belief is written with every slot listed, and then trimmed of those that stayed zero.
  Belief Blank(int cases) const;
  template <typename Number>
  void Write(const Number* table, int linkage, Block block, Belief& belief) const;
  void Trim(Belief& belief) const;

 private:
  std::vector<Linkage> linkages_;
  std::vector<uint32_t> entries_;  // For each slot, its index among all entries. Ascending.
  size_t entry_count_ = 0;
};

}  // namespace sepset::inference
