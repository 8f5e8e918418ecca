#include "common/graph/maximum_cardinality.h"

namespace sepset {

MaximumCardinalitySearch::MaximumCardinalitySearch(const Graph& graph)
    : position(graph.size(), -1), latest_neighbour(graph.size(), -1) {
  std::vector<int> visited_neighbours(graph.size());
  // A node stays in the lower buckets that it has passed through, and is skipped there.
  std::vector<std::vector<Node>> buckets(1);
  for (Node node = graph.size() - 1; node >= 0; --node) buckets[0].push_back(node);

  for (int top = 0; top >= 0;) {
    if (buckets[top].empty()) {
      --top;
      continue;
    }
    const Node node = buckets[top].back();
    buckets[top].pop_back();
    if (position[node] >= 0) continue;
    position[node] = static_cast<int>(order.size());
    order.push_back(node);
    if (++top == std::ssize(buckets)) buckets.emplace_back();
    for (const Node neighbour : graph.neighbours(node)) {
      if (position[neighbour] >= 0) continue;
      latest_neighbour[neighbour] = node;
      buckets[++visited_neighbours[neighbour]].push_back(neighbour);
    }
  }
}

}  // namespace sepset
