#include "common/graph/elimination.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <queue>
#include <tuple>
#include <utility>

#include "common/graph/maximum_cardinality.h"
#include "common/graph/mutable_graph.h"

namespace sepset {
namespace {

// A node needs a fill-in for each pair of neighbours that closes no triangle, so counting
// triangles keeps the scores up to date.
class LeastFillElimination {
 public:
  LeastFillElimination(const Graph& graph, std::span<const Node> last)
      : graph_(graph), nodes_(graph.size()) {
    for (const Node node : last) nodes_[node].is_last = true;
    for (const auto [a, b] : graph.Edges()) {
      graph_.ForEachCommonNeighbour(a, b, [&](Node apex) { ++nodes_[apex].triangles; });
    }
    for (Node node = 0; node < graph.size(); ++node) queue_.push(RankOf(node));
  }

  std::vector<Edge> Run() && {
    while (!queue_.empty()) {
      const Rank rank = queue_.top();
      queue_.pop();
      const Node node = std::get<2>(rank);
      if (nodes_[node].eliminated || rank != RankOf(node)) continue;
      Eliminate(node, /*simplicial=*/std::get<1>(rank) == 0);
      for (const Node changed : changed_) {
        nodes_[changed].changed = false;
        queue_.push(RankOf(changed));
      }
      changed_.clear();
    }
    std::ranges::sort(fill_ins_);
    return std::move(fill_ins_);
  }

 private:
  struct NodeState {
    int64_t triangles = 0;
    bool is_last = false;
    bool eliminated = false;
    bool changed = false;
  };
  using Rank = std::tuple<bool, int64_t, Node>;

  Rank RankOf(Node node) const {
    const int64_t degree = graph_.degree(node);
    return {nodes_[node].is_last, degree * (degree - 1) / 2 - nodes_[node].triangles, node};
  }

  void AddTriangles(Node node, int count) {
    nodes_[node].triangles += count;
    if (!std::exchange(nodes_[node].changed, true)) changed_.push_back(node);
  }

  void Eliminate(Node node, bool simplicial) {
    nodes_[node].eliminated = true;
    const std::vector<Node> neighbours = graph_.Isolate(node);
    const int degree = static_cast<int>(neighbours.size());
    for (const Node a : neighbours) AddTriangles(a, 1 - degree);
    if (simplicial) return;
    for (const Node a : neighbours) {
      for (const Node b : neighbours) {
        if (a < b && graph_.AddEdge(a, b)) CountFillIn(a, b);
      }
    }
  }

  void CountFillIn(Node a, Node b) {
    fill_ins_.push_back({a, b});
    int triangles = 1;  // With the node being eliminated.
    graph_.ForEachCommonNeighbour(a, b, [&](Node apex) {
      AddTriangles(apex, 1);
      ++triangles;
    });
    AddTriangles(a, triangles);
    AddTriangles(b, triangles);
  }

  MutableGraph graph_;
  std::vector<NodeState> nodes_;
  std::priority_queue<Rank, std::vector<Rank>, std::greater<>> queue_;  // Stale ranks stay in.
  std::vector<Node> changed_;
  std::vector<Edge> fill_ins_;
};

}  // namespace

std::vector<Edge> LeastFillIns(const Graph& graph, std::span<const Node> last) {
  return LeastFillElimination(graph, last).Run();
}

// Tarjan and Yannakakis's test: a node's earlier neighbours must all adjoin the latest of them.
bool IsChordal(const Graph& graph) {
  const MaximumCardinalitySearch search(graph);
  std::vector<Node> adjoins(graph.size(), -1);
  for (const Node node : search.order) {
    adjoins[node] = node;
    for (const Node neighbour : graph.neighbours(node)) adjoins[neighbour] = node;
    for (const Node later : graph.neighbours(node)) {
      if (search.position[later] < search.position[node]) continue;
      if (adjoins[search.latest_neighbour[later]] != node) return false;
    }
  }
  return true;
}

}  // namespace sepset
