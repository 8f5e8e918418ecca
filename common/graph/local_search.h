// Improves a triangulation by triangulating pieces of its junction tree again.
#pragma once

#include <span>
#include <vector>

#include "common/graph/graph.h"
#include "common/graph/greedy_piece.h"
#include "common/graph/junction_tree.h"
#include "common/graph/search_context.h"

namespace sepset {

// The table entries of a tree or, without state counts, the edges of its chordal graph.
double Cost(const JunctionTree& tree, std::span<const int> state_counts);

// A piece is a connected set of cliques. Once the separators on its boundary are completed, any
// triangulation of its nodes fits into the rest of the tree.
class LocalSearch {
 public:
  // `graph` is connected, and `start` is a triangulation of it. Keeps `state_counts` and `context`.
  LocalSearch(const Graph& graph, std::span<const int> state_counts, const JunctionTree& start,
              SearchContext& context);

  // Triangulates the whole graph again, or a large piece of a huge one. With `keep_worse`, only a
  // far worse result is rejected.
  void Restart(bool keep_worse);
  // Triangulates a random piece again, likely a costly one, and keeps the result if it is no worse.
  void Move();

  double cost() const { return cost_; }
  Graph ChordalGraph() const;

 private:
  struct Clique {
    std::vector<Node> nodes;
    std::vector<int> neighbours;
    double cost = 0;
    int slot = 0;  // In `live_`.
    bool in_piece = false;
  };
  // An edge of the tree that leaves the piece.
  struct Exit {
    int inside;
    int outside;
  };

  int AddClique(std::vector<Node> nodes);
  void RemoveClique(int clique);
  void Join(int a, int b);
  int CostlyClique();
  void Take(int clique);
  void GrowPiece(int cliques);
  std::span<const Node> Separator(int outside);
  void LoadPiece();
  void ReplacePiece();
  void Retriangulate(int cliques, double noise, double tolerance);

  std::span<const int> state_counts_;
  SearchContext& context_;
  // Each edge is listed at its end of lower degree, so no list is long.
  std::vector<std::vector<Node>> edges_from_;
  std::vector<Clique> cliques_;
  std::vector<int> live_;
  std::vector<int> free_;
  double cost_;

  std::vector<int> piece_;
  std::vector<Exit> exits_;
  std::vector<Node> piece_nodes_;
  std::vector<Node> index_in_piece_;  // By node, or -1.
  std::vector<int> piece_state_counts_;
  std::vector<Node> separator_;
  double piece_cost_ = 0;
  GreedyPiece greedy_;
};

}  // namespace sepset
