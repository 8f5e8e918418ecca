// Random graphs, and slow checks that share no algorithm with common/graph.
#pragma once

#include <algorithm>
#include <bit>
#include <numeric>
#include <ostream>
#include <random>
#include <span>
#include <vector>

#include "common/graph/graph.h"

namespace sepset {

inline void PrintTo(const Edge& edge, std::ostream* out) { *out << edge.a << '-' << edge.b; }

inline std::vector<Node> AllNodes(const Graph& graph) {
  std::vector<Node> nodes(graph.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

// The positions of the set bits.
inline std::vector<Node> NodesOf(unsigned mask) {
  std::vector<Node> nodes;
  for (; mask != 0; mask &= mask - 1) nodes.push_back(std::countr_zero(mask));
  return nodes;
}

// The non-empty sets of nodes that pass `test` and lie in no other that does, in ascending order.
template <typename Test>
std::vector<std::vector<Node>> MaximalSets(const Graph& graph, Test test) {
  std::vector<std::vector<Node>> sets;
  for (unsigned mask = (1U << graph.size()) - 1; mask > 0; --mask) {
    const std::vector<Node> nodes = NodesOf(mask);
    const auto covers = [&](const auto& set) { return std::ranges::includes(set, nodes); };
    if (std::ranges::none_of(sets, covers) && test(nodes)) sets.push_back(nodes);
  }
  std::ranges::sort(sets);
  return sets;
}

inline Graph WithEdges(Graph graph, std::span<const Edge> edges) {
  graph.AddEdges(edges);
  return graph;
}

// Each pair of nodes is joined with probability `density`.
inline Graph RandomGraph(int size, double density, std::mt19937& random) {
  std::bernoulli_distribution joined(density);
  std::vector<Edge> edges;
  for (Node a = 0; a < size; ++a) {
    for (Node b = a + 1; b < size; ++b) {
      if (joined(random)) edges.push_back({a, b});
    }
  }
  return Graph(size, edges);
}

// The moral graph of a network whose nodes each draw `parents` parents from the `window` nodes
// before them, so its treewidth is at most `window`.
inline Graph RandomMoralGraph(int size, int parents, int window, std::mt19937& random) {
  std::vector<Edge> edges;
  for (Node node = 1; node < size; ++node) {
    std::vector<Node> family = {node};
    for (int i = 0; i < parents; ++i) {
      const Node parent = node - 1 - static_cast<int>(random() % std::min(node, window));
      for (const Node member : family) edges.push_back({member, parent});
      family.push_back(parent);
    }
  }
  return Graph(size, edges);
}

// Any number of the graph's nodes, in a random order.
inline std::vector<Node> RandomNodes(const Graph& graph, std::mt19937& random) {
  std::vector<Node> nodes = AllNodes(graph);
  std::ranges::shuffle(nodes, random);
  nodes.resize(random() % (nodes.size() + 1));
  return nodes;
}

// Whether all nodes can be eliminated without fill-ins: first those in no stage, then each stage in
// turn. No stages tests chordality, and {I} tests the order (N \ I, I).
inline bool IsEliminable(const Graph& graph, const std::vector<std::vector<Node>>& stages = {}) {
  std::vector<size_t> stage_of(graph.size());
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    for (const Node node : stages[stage]) stage_of[node] = stage + 1;
  }
  std::vector<char> gone(graph.size());
  const auto simplicial = [&](Node node) {
    for (const Node a : graph.neighbours(node)) {
      for (const Node b : graph.neighbours(node)) {
        if (a < b && !gone[a] && !gone[b] && !graph.HasEdge(a, b)) return false;
      }
    }
    return true;
  };
  for (size_t stage = 0; stage <= stages.size(); ++stage) {
    std::vector<Node> waiting = AllNodes(graph);
    std::erase_if(waiting, [&](Node node) { return stage_of[node] != stage; });
    while (!waiting.empty()) {
      const auto next = std::ranges::find_if(waiting, simplicial);
      if (next == waiting.end()) return false;
      gone[*next] = 1;
      waiting.erase(next);
    }
  }
  return true;
}

}  // namespace sepset
