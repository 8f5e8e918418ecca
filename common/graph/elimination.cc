#include "common/graph/elimination.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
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
    EliminateBelow({true, std::numeric_limits<int64_t>::max(), 0});
    std::ranges::sort(fill_ins_);
    return std::move(fill_ins_);
  }

  // The nodes that are left when the first fill-in, or the first of `last`, is due.
  std::vector<Node> Core() && {
    EliminateBelow({false, 1, 0});
    std::vector<Node> core;
    for (Node node = 0; node < nodes_.size(); ++node) {
      if (!nodes_[node].eliminated) core.push_back(node);
    }
    return core;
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

  void EliminateBelow(const Rank& limit) {
    while (!queue_.empty() && queue_.top() < limit) {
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

LeastFillSeries::LeastFillSeries(const Graph& graph, std::vector<std::vector<Node>> lasts)
    : graph_(graph), lasts_(std::move(lasts)) {
  runs_.push_back({0, static_cast<int>(lasts_.size()), std::vector<Node>(graph.size())});
  std::iota(runs_[0].nodes.begin(), runs_[0].nodes.end(), 0);
}

std::vector<Edge> LeastFillSeries::FillIns(int index) {
  while (index >= runs_.back().end) runs_.pop_back();
  // Eliminating the simplicial nodes costs as much as handling one set, so short runs skip it.
  while (runs_.back().end - runs_.back().begin > 3) {
    const auto& [begin, end, nodes] = runs_.back();
    const int middle = std::midpoint(begin, end);
    Run half = index < middle ? Run{begin, middle} : Run{middle, end};
    const std::vector<Node> kept =
        UnionOf(std::span(lasts_).subspan(half.begin, half.end - half.begin));
    half.nodes = LeastFillElimination(graph_.Subgraph(nodes), Renumber(kept, nodes)).Core();
    for (Node& node : half.nodes) node = nodes[node];
    runs_.push_back(std::move(half));
  }
  const std::vector<Node>& nodes = runs_.back().nodes;
  std::vector<Edge> fill_ins = LeastFillIns(graph_.Subgraph(nodes), Renumber(lasts_[index], nodes));
  for (Edge& edge : fill_ins) edge = {nodes[edge.a], nodes[edge.b]};
  return fill_ins;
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
