#include "common/graph/greedy_piece.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

namespace sepset {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kMaxWeight = 1 << 16;  // Keeps sums of products within 64 bits.

void Set(uint64_t* bits, Node node) { bits[node >> 6] |= uint64_t{1} << (node & 63); }
void Clear(uint64_t* bits, Node node) { bits[node >> 6] &= ~(uint64_t{1} << (node & 63)); }

// 16 log2(count), linear between powers of two.
int64_t FixedLog(int count) {
  const int whole = std::bit_width(static_cast<unsigned>(count)) - 1;
  return 16 * (whole - 1) + (int64_t{16} * count >> whole);
}

}  // namespace

template <typename WordAt, typename Visit>
void GreedyPiece::ForEach(WordAt word_at, Visit visit) const {
  for (int w = 0, words = words_; w < words; ++w) {
    for (Word bits = word_at(w); bits != 0; bits &= bits - 1)
      visit(64 * w + std::countr_zero(bits));
  }
}

void GreedyPiece::Reset(int size, std::span<const int> state_counts) {
  words_ = (size + 63) / 64;
  state_counts_ = state_counts;
  nodes_.resize(size);
  order_.resize(size);
  edges_.assign(size * words_, 0);
  for (Node node = 0; node < size; ++node) {
    AddEdge(node, node);
    nodes_[node].log_states = FixedLog(state_counts.empty() ? 2 : state_counts[node]);
  }
}

void GreedyPiece::AddEdge(Node a, Node b) {
  Set(&edges_[a * words_], b);
  Set(&edges_[b * words_], a);
}

void GreedyPiece::AddClique(std::span<const Node> nodes) {
  scratch_.assign(words_, 0);
  for (const Node node : nodes) Set(scratch_.data(), node);
  for (const Node node : nodes) {
    for (int w = 0; w < words_; ++w) edges_[node * words_ + w] |= scratch_[w];
  }
}

// The weight of the remaining neighbours of `a` that are not `b` or next to it.
int64_t GreedyPiece::WeightOutside(Node a, Node b) {
  const Word* row_a = Row(a);
  const Word* row_b = Row(b);
  int64_t sum = 0;
  int steps = 4 + 2 * words_;
  ForEach([&](int w) { return row_a[w] & ~row_b[w] & remaining_[w]; },
          [&](Node node) {
            sum += nodes_[node].weight;
            ++steps;
          });
  context_.Spend(steps);
  return sum;
}

void GreedyPiece::StartScores(double noise) {
  const int size = static_cast<int>(nodes_.size());
  filled_ = edges_;
  remaining_.assign(words_, ~Word{0});
  orphans_.assign(words_, 0);
  std::iota(order_.begin(), order_.end(), 0);
  eliminated_ = 0;
  // No one score suits every network.
  const bool by_states = !state_counts_.empty() && context_.Below(2) == 0;
  const bool heavy_first = context_.Below(3) > 0;
  relative_to_table_ = context_.Below(2) == 0;
  for (Node node = 0; node < size; ++node) {
    NodeState& state = nodes_[node];
    state.weight = by_states ? std::min(state_counts_[node], kMaxWeight) : state.log_states + 1;
    state.bias = (1 + noise * context_.Fraction()) / (heavy_first ? state.weight : 1);
  }
  for (Node node = 0; node < size; ++node) {
    int64_t twice_fill = 0;
    int64_t log_table = 0;
    ForEach([&](int w) { return Row(node)[w]; },
            [&](Node other) {
              twice_fill += nodes_[other].weight * WeightOutside(node, other);
              log_table += nodes_[other].log_states;
            });
    nodes_[node].fill = twice_fill / 2;
    nodes_[node].log_table = log_table;
  }
}

Node GreedyPiece::TakeBest() {
  int best = eliminated_;
  double best_score = kInfinity;
  int i = eliminated_;
  for (; i < std::ssize(order_) && best_score > 0; ++i) {
    const NodeState& state = nodes_[order_[i]];
    double score = state.bias * state.fill;
    if (relative_to_table_) score /= state.log_table + 1;
    if (score < best_score) {
      best_score = score;
      best = i;
    }
  }
  context_.Spend(40 + 2 * (i - eliminated_));
  std::swap(order_[eliminated_], order_[best]);
  const Node node = order_[eliminated_];
  nodes_[node].position = eliminated_++;
  Clear(remaining_.data(), node);
  return node;
}

// Also links the node into the elimination tree, which tells whether its clique is maximal.
double GreedyPiece::CostOf(Node node) {
  const Word* row = Row(node);
  const bool count_edges = state_counts_.empty();
  int degree = 0;
  double entries = count_edges ? 0 : state_counts_[node];
  ForEach([&](int w) { return row[w] & remaining_[w]; },
          [&](Node other) {
            ++degree;
            if (!count_edges) entries *= state_counts_[other];
          });
  ForEach([&](int w) { return row[w] & orphans_[w]; },
          [&](Node child) {
            Clear(orphans_.data(), child);
            nodes_[child].parent = node;
            if (nodes_[child].degree > degree) entries = 0;
          });
  Set(orphans_.data(), node);
  nodes_[node].degree = degree;
  nodes_[node].parent = -1;
  return count_edges ? degree : entries;
}

void GreedyPiece::AddFillIn(Node a, Node b) {
  Word* row_a = Row(a);
  Word* row_b = Row(b);
  const int64_t weight = nodes_[a].weight * nodes_[b].weight;
  ForEach([&](int w) { return row_a[w] & row_b[w] & remaining_[w]; },
          [&](Node common) { nodes_[common].fill -= weight; });
  Set(row_a, b);
  Set(row_b, a);
  nodes_[a].fill += nodes_[b].weight * WeightOutside(a, b);
  nodes_[b].fill += nodes_[a].weight * WeightOutside(b, a);
  nodes_[a].log_table += nodes_[b].log_states;
  nodes_[b].log_table += nodes_[a].log_states;
}

// Completes the node's remaining neighbours, and takes it out of their scores.
void GreedyPiece::Remove(Node node) {
  const Word* row = Row(node);
  const NodeState& state = nodes_[node];
  ForEach([&](int w) { return row[w] & remaining_[w]; },
          [&](Node a) {
            nodes_[a].fill -= state.weight * WeightOutside(a, node);
            nodes_[a].log_table -= state.log_states;
            if (state.fill == 0) return;
            ForEach([&](int w) { return row[w] & ~Row(a)[w] & remaining_[w]; },
                    [&](Node b) {
                      AddFillIn(a, b);
                      context_.Spend(state.degree);
                    });
          });
}

double GreedyPiece::Eliminate(double noise, double limit) {
  StartScores(noise);
  double cost = 0;
  while (eliminated_ < std::ssize(order_)) {
    const Node node = TakeBest();
    cost += CostOf(node);
    if (cost > limit) return kInfinity;
    Remove(node);
  }
  return cost;
}

// Puts the nodes back, last first. Each extends its parent's clique if it adjoins all of that.
std::vector<JunctionTree::Clique> GreedyPiece::Cliques() {
  std::vector<JunctionTree::Clique> cliques;
  while (eliminated_ > 0) {
    const Node node = order_[--eliminated_];
    NodeState& state = nodes_[node];
    state.home = state.parent < 0 ? -1 : nodes_[state.parent].home;
    if (state.home < 0 || std::ssize(cliques[state.home].nodes) > state.degree) {
      cliques.push_back({.parent = state.home});
      state.home = static_cast<int>(cliques.size()) - 1;
      cliques.back().nodes.reserve(state.degree + 2);
      ForEach([&](int w) { return Row(node)[w] & remaining_[w]; },
              [&](Node later) { cliques.back().nodes.push_back(later); });
    }
    cliques[state.home].nodes.push_back(node);
    Set(remaining_.data(), node);
  }
  return cliques;
}

int GreedyPiece::Host(std::span<const Node> nodes) const {
  return nodes_[std::ranges::min(nodes, {}, [&](Node node) { return nodes_[node].position; })].home;
}

}  // namespace sepset
