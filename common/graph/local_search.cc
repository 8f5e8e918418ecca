#include "common/graph/local_search.h"

#include <algorithm>
#include <utility>

namespace sepset {
namespace {

// Greedy elimination on a bit matrix is quadratic.
constexpr int kMaxPieceNodes = 1000;
constexpr double kLeastNoise = 0.125;
constexpr double kRestartNoise = 0.5;

double Pairs(size_t count) { return 0.5 * count * (count - 1.0); }

}  // namespace

double Cost(const JunctionTree& tree, std::span<const int> state_counts) {
  if (!state_counts.empty()) return TableEntries(tree, state_counts);
  double edges = 0;
  for (const JunctionTree::Clique& clique : tree.cliques) {
    edges += Pairs(clique.nodes.size()) - Pairs(clique.separator.size());
  }
  return edges;
}

LocalSearch::LocalSearch(const Graph& graph, std::span<const int> state_counts,
                         const JunctionTree& start, SearchContext& context)
    : state_counts_(state_counts),
      context_(context),
      edges_from_(graph.size()),
      cost_(Cost(start, state_counts)),
      index_in_piece_(graph.size(), -1),
      greedy_(context) {
  for (auto [a, b] : graph.Edges()) {
    if (graph.neighbours(a).size() > graph.neighbours(b).size()) std::swap(a, b);
    edges_from_[a].push_back(b);
  }
  for (const JunctionTree::Clique& clique : start.cliques) {
    const int added = AddClique(clique.nodes);
    if (clique.parent >= 0) Join(added, clique.parent);
  }
}

int LocalSearch::AddClique(std::vector<Node> nodes) {
  if (free_.empty()) {
    free_.push_back(static_cast<int>(cliques_.size()));
    cliques_.emplace_back();
  }
  live_.push_back(free_.back());
  free_.pop_back();
  Clique& clique = cliques_[live_.back()];
  clique.slot = static_cast<int>(live_.size()) - 1;
  clique.nodes = std::move(nodes);
  clique.cost = state_counts_.empty() ? Pairs(clique.nodes.size()) : 1;
  if (!state_counts_.empty()) {
    for (const Node node : clique.nodes) clique.cost *= state_counts_[node];
  }
  context_.Spend(100);
  return live_.back();
}

void LocalSearch::RemoveClique(int clique) {
  const int slot = cliques_[clique].slot;
  live_[slot] = live_.back();
  cliques_[live_[slot]].slot = slot;
  live_.pop_back();
  cliques_[clique].neighbours.clear();
  free_.push_back(clique);
}

void LocalSearch::Join(int a, int b) {
  cliques_[a].neighbours.push_back(b);
  cliques_[b].neighbours.push_back(a);
}

// The winner of a tournament of random size.
int LocalSearch::CostlyClique() {
  int best = live_[context_.Below(live_.size())];
  for (int rivals = (1 << context_.Below(6)) - 1; rivals > 0; --rivals) {
    const int rival = live_[context_.Below(live_.size())];
    if (cliques_[rival].cost > cliques_[best].cost) best = rival;
  }
  return best;
}

void LocalSearch::Take(int clique) {
  Clique& taken = cliques_[clique];
  taken.in_piece = true;
  piece_.push_back(clique);
  size_t shared = 0;
  for (const Node node : taken.nodes) {
    if (index_in_piece_[node] >= 0) {
      ++shared;
    } else {
      index_in_piece_[node] = static_cast<Node>(piece_nodes_.size());
      piece_nodes_.push_back(node);
    }
  }
  piece_cost_ += taken.cost - (state_counts_.empty() ? Pairs(shared) : 0);
  for (const int neighbour : taken.neighbours) {
    if (!cliques_[neighbour].in_piece) exits_.push_back({clique, neighbour});
  }
}

// Grows outwards from one clique, leaning by a random amount towards costly ones.
void LocalSearch::GrowPiece(int cliques) {
  piece_.clear();
  exits_.clear();
  piece_nodes_.clear();
  piece_cost_ = 0;
  Take(CostlyClique());
  const int rivals = context_.Below(4);
  while (!exits_.empty() && std::ssize(piece_) < cliques && piece_nodes_.size() < kMaxPieceNodes) {
    int best = context_.Below(exits_.size());
    for (int i = 0; i < rivals; ++i) {
      const int rival = context_.Below(exits_.size());
      if (cliques_[exits_[rival].outside].cost > cliques_[exits_[best].outside].cost) best = rival;
    }
    const int next = std::exchange(exits_[best], exits_.back()).outside;
    exits_.pop_back();
    Take(next);
  }
  context_.Spend(200 + 50 * std::ssize(piece_) + 50 * std::ssize(exits_));
}

// In the piece's numbering, and valid until the next call.
std::span<const Node> LocalSearch::Separator(int outside) {
  separator_.clear();
  for (const Node node : cliques_[outside].nodes) {
    if (index_in_piece_[node] >= 0) separator_.push_back(index_in_piece_[node]);
  }
  return separator_;
}

void LocalSearch::LoadPiece() {
  piece_state_counts_.clear();
  if (!state_counts_.empty()) {
    for (const Node node : piece_nodes_) piece_state_counts_.push_back(state_counts_[node]);
  }
  greedy_.Reset(static_cast<int>(piece_nodes_.size()), piece_state_counts_);
  for (const Node a : piece_nodes_) {
    for (const Node b : edges_from_[a]) {
      if (index_in_piece_[b] >= 0) greedy_.AddEdge(index_in_piece_[a], index_in_piece_[b]);
    }
  }
  for (const Exit& exit : exits_) greedy_.AddClique(Separator(exit.outside));
}

void LocalSearch::ReplacePiece() {
  for (const Exit& exit : exits_) std::erase(cliques_[exit.outside].neighbours, exit.inside);
  for (const int clique : piece_) RemoveClique(clique);
  std::vector<int> added;
  for (JunctionTree::Clique& clique : greedy_.Cliques()) {
    for (Node& node : clique.nodes) node = piece_nodes_[node];
    added.push_back(AddClique(std::move(clique.nodes)));
    if (clique.parent >= 0) Join(added.back(), added[clique.parent]);
  }
  for (const Exit& exit : exits_) Join(exit.outside, added[greedy_.Host(Separator(exit.outside))]);
}

void LocalSearch::Retriangulate(int cliques, double noise, double tolerance) {
  GrowPiece(cliques);
  LoadPiece();
  const double limit = piece_cost_ * tolerance;
  const double cost = greedy_.Eliminate(noise, limit);
  if (cost <= limit) {
    ReplacePiece();
    cost_ += cost - piece_cost_;
  }
  for (const int clique : piece_) cliques_[clique].in_piece = false;
  for (const Node node : piece_nodes_) index_in_piece_[node] = -1;
}

void LocalSearch::Restart(bool keep_worse) {
  const int all = static_cast<int>(live_.size());
  if (keep_worse) {
    Retriangulate(all, kRestartNoise * (1 << context_.Below(4)), /*tolerance=*/1000);
  } else {
    Retriangulate(all, kRestartNoise, /*tolerance=*/1);
  }
}

void LocalSearch::Move() {
  // Small pieces gain the most for their time, but only large ones leave a local optimum.
  const int octave = std::min({context_.Below(7), context_.Below(7), context_.Below(7)});
  const int cliques = (3 << octave) + context_.Below(3 << octave) - 1;
  Retriangulate(cliques, kLeastNoise * (1 << context_.Below(7)), /*tolerance=*/1);
}

Graph LocalSearch::ChordalGraph() const {
  const int size = static_cast<int>(edges_from_.size());
  std::vector<std::vector<int>> holders(size);
  for (const int clique : live_) {
    for (const Node node : cliques_[clique].nodes) holders[node].push_back(clique);
  }
  std::vector<Edge> edges;
  std::vector<Node> joined_to(size, -1);
  for (Node a = 0; a < size; ++a) {
    for (const int clique : holders[a]) {
      for (const Node b : cliques_[clique].nodes) {
        if (a < b && std::exchange(joined_to[b], a) != a) edges.push_back({a, b});
      }
    }
  }
  return Graph(size, edges);
}

}  // namespace sepset
