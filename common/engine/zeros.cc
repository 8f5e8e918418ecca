#include "common/engine/zeros.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace sepset::inference {
namespace {

// The marks of an edge's entry. Zero means that the subtree below it rules it out.
constexpr uint8_t kPossibleBelow = 1;
constexpr uint8_t kLive = 2;

using Marks = std::array<const uint8_t*, kMaxInputs>;

template <int kInputs, typename Wanted, typename Visit>
void ScanTerms(const Program& program, const Marks& marks, Wanted wanted, Visit visit) {
  const double* const weights = program.weights;
  const size_t width = program.width();
  for (size_t index = 0; index < program.block_count(); ++index) {
    std::array<uint32_t, kInputs + 2> block = {};
    std::copy_n(program.block(index), width + 1, block.begin());
    const uint32_t* const terms = program.terms.data();
    const uint32_t* end = terms;
    for (const Program::Row row : program.rows) {
      const uint32_t* term = std::exchange(end, terms + row.end * width);
      const uint32_t output = block[0] + row.output;
      if (!wanted(output)) continue;
      for (; term != end; term += width) {
        const uint32_t weight = weights == nullptr ? 0 : block[kInputs + 1] + term[kInputs];
        if (weights != nullptr && weights[weight] == 0) continue;
        std::array<uint32_t, kInputs> inputs;
        bool possible = true;
#pragma GCC unroll 4
        for (int i = 0; i < kInputs; ++i) {
          inputs[i] = block[i + 1] + term[i];
          possible &= marks[i][inputs[i]] != 0;
        }
        if (possible && !visit(output, inputs, weight)) break;
      }
    }
  }
}

}  // namespace

// In each row whose output is `wanted`, calls visit(output, inputs, weight) with the offsets of the
// terms that are possible below, until it returns false.
template <typename Wanted, typename Visit>
void LiveEntries::Scan(int node, const Program& upward, Wanted wanted, Visit visit) const {
  Marks marks = {};
  for (int i = 0; i < upward.inputs; ++i) marks[i] = marks_[tree_.nodes[node].children[i]].data();
  WithConstant<kMaxInputs>(upward.inputs, [&](auto inputs) {
    ScanTerms<decltype(inputs)::value>(upward, marks, wanted, visit);
  });
}

LiveEntries::LiveEntries(const Domain& domain, const JoinTree& tree)
    : tree_(tree), marks_(tree.nodes.size()) {
  edge_counts_.reserve(tree.nodes.size());
  node_counts_.reserve(tree.nodes.size());
  for (const JoinTree::Node& node : tree.nodes) {
    edge_counts_.push_back(static_cast<uint32_t>(domain.Entries(node.separator)));
    node_counts_.push_back(std::llround(domain.Entries(node.variables)));
  }
}

LiveEntries::LiveEntries(const Domain& domain, const JoinTree& tree,
                         std::span<const Program> upward, const std::stop_token& stop)
    : LiveEntries(domain, tree) {
  std::vector<bool> has_zeros(tree.nodes.size());
  for (int node = static_cast<int>(tree.nodes.size()); node-- > 0;) {
    if (stop.stop_requested()) return;
    if (const double* weights = upward[node].weights; weights != nullptr) {
      const double* end = weights + std::llround(domain.Entries(tree.nodes[node].weight_scope));
      has_zeros[node] = std::find(weights, end, 0.0) != end;
    }
    marks_[node].resize(domain.Entries(tree.nodes[node].separator));
    Collect(node, upward[node], has_zeros[node]);
  }
  if (marks_[0][0] == kPossibleBelow) marks_[0][0] = kLive;
  for (int node = 0; node < tree.nodes.size() && !stop.stop_requested(); ++node) {
    edge_counts_[node] = std::ranges::count(marks_[node], kLive);
    if (!tree.nodes[node].is_leaf) Distribute(node, upward[node], has_zeros[node]);
  }
}

bool LiveEntries::ChildrenAreFull(int node) const {
  return std::ranges::all_of(tree_.nodes[node].children, [&](int child) { return IsFull(child); });
}

void LiveEntries::Collect(int node, const Program& upward, bool has_zeros) {
  if (!has_zeros && ChildrenAreFull(node)) {
    std::ranges::fill(marks_[node], kPossibleBelow);
    edge_counts_[node] = marks_[node].size();
    return;
  }
  uint8_t* const marks = marks_[node].data();
  Scan(
      node, upward, [=](uint32_t output) { return marks[output] == 0; },
      [=](uint32_t output, const auto& /*inputs*/, uint32_t /*weight*/) {
        marks[output] = kPossibleBelow;
        return false;
      });
  edge_counts_[node] = std::ranges::count(marks_[node], kPossibleBelow);
}

void LiveEntries::Distribute(int node, const Program& upward, bool has_zeros) {
  const auto& children = tree_.nodes[node].children;
  if (!has_zeros && IsFull(node) && ChildrenAreFull(node)) {
    for (const int child : children) std::ranges::fill(marks_[child], kLive);
    node_counts_[node] = upward.terms_run();
    return;
  }
  const uint8_t* const marks = marks_[node].data();
  std::array<uint8_t*, kMaxInputs> below = {};
  for (int i = 0; i < children.size(); ++i) below[i] = marks_[children[i]].data();
  int64_t count = 0;
  Scan(
      node, upward, [=](uint32_t output) { return marks[output] == kLive; },
      [=, &count](uint32_t /*output*/, const auto& inputs, uint32_t /*weight*/) {
#pragma GCC unroll 4
        for (size_t i = 0; i < inputs.size(); ++i) below[i][inputs[i]] = kLive;
        ++count;
        return true;
      });
  node_counts_[node] = count;
}

std::vector<uint32_t> LiveEntries::Positions(int edge, bool packed) const {
  const std::vector<uint8_t>& marks = marks_[edge];
  std::vector<uint32_t> positions(marks.empty() ? edge_counts_[edge] : marks.size());
  uint32_t next = 0;
  for (size_t entry = 0; entry < positions.size(); ++entry) {
    const bool live = marks.empty() || marks[entry] == kLive;
    positions[entry] = live ? next : kDead;
    next += live || !packed ? 1 : 0;
  }
  return positions;
}

std::vector<uint32_t> LiveEntries::List(int node, const Program& upward,
                                        const std::vector<bool>& packed) const {
  std::array<std::vector<uint32_t>, kMaxInputs + 1> positions;
  for (int side = 0; side < tree_.Sides(node); ++side) {
    const int edge = tree_.EdgeAt(node, side);
    positions[side] = Positions(edge, packed[edge]);
  }
  const size_t width = upward.width() + 1;
  // The spare element takes the last entry's weight where there are no weights.
  std::vector<uint32_t> entries(node_counts_[node] * width + 1);
  uint32_t* entry = entries.data();
  const uint8_t* const marks = marks_[node].data();
  Scan(
      node, upward, [=](uint32_t output) { return marks[output] == kLive; },
      [&](uint32_t output, const auto& inputs, uint32_t weight) {
        entry[0] = positions[0][output];
#pragma GCC unroll 4
        for (size_t i = 0; i < inputs.size(); ++i) entry[i + 1] = positions[i + 1][inputs[i]];
        entry[inputs.size() + 1] = weight;
        entry += width;
        return true;
      });
  entries.pop_back();
  return entries;
}

}  // namespace sepset::inference
