// Noisy greedy elimination of a small graph: the inner loop of the triangulation search.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/graph/graph.h"
#include "common/graph/junction_tree.h"
#include "common/graph/search_context.h"

namespace sepset {

// A connected graph held as a bit matrix. One object serves many graphs, to reuse its memory.
class GreedyPiece {
 public:
  explicit GreedyPiece(SearchContext& context) : context_(context) {}

  // Starts a graph without edges. `state_counts` is empty if the cost is in edges, not entries.
  void Reset(int size, std::span<const int> state_counts);
  void AddEdge(Node a, Node b);
  void AddClique(std::span<const Node> nodes);

  // Eliminates every node, by a randomly chosen kind of least weighted fill, with each node's score
  // raised by up to the fraction `noise`. Returns the cost of the chordal graph, or gives up with
  // infinity as soon as that exceeds `limit`.
  double Eliminate(double noise, double limit);

  // The junction tree of an elimination that did not give up; call it once. Nodes are in no order,
  // and separators are left out.
  std::vector<JunctionTree::Clique> Cliques();
  // The one of Cliques() that holds all of `nodes`, which are adjacent to each other.
  int Host(std::span<const Node> nodes) const;

 private:
  using Word = uint64_t;
  struct NodeState {
    int64_t weight;      // A missing edge counts as the product of its ends' weights.
    int64_t fill;        // The sum of that over the pairs of neighbours.
    int64_t log_states;  // In fixed point.
    int64_t log_table;   // The sum of that over the node and its neighbours.
    double bias;         // Multiplies the score.
    int position;
    int degree;  // When it was eliminated.
    Node parent;
    int home;
  };

  Word* Row(Node node) { return &filled_[node * words_]; }
  template <typename WordAt, typename Visit>
  void ForEach(WordAt word_at, Visit visit) const;
  int64_t WeightOutside(Node a, Node b);
  void StartScores(double noise);
  Node TakeBest();
  double CostOf(Node node);
  void AddFillIn(Node a, Node b);
  void Remove(Node node);

  SearchContext& context_;
  int words_ = 0;
  std::span<const int> state_counts_;
  // Rows of `words_` words. A row includes its own node.
  std::vector<Word> edges_;
  std::vector<Word> filled_;
  std::vector<Word> remaining_;
  std::vector<Word> orphans_;  // Eliminated, with every later neighbour remaining.
  std::vector<Word> scratch_;
  std::vector<NodeState> nodes_;
  std::vector<Node> order_;  // The eliminated nodes in order, then the others.
  int eliminated_ = 0;
  bool relative_to_table_ = false;
};

}  // namespace sepset
