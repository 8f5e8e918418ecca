// The search for a small triangulation.
#pragma once

#include <limits>
#include <span>
#include <stop_token>
#include <vector>

#include "common/graph/graph.h"

namespace sepset {

// Search for as long as it is likely to find anything better.
inline constexpr double kThorough = std::numeric_limits<double>::infinity();

struct SearchOptions {
  // By node, to seek the fewest table entries; empty, to seek the fewest fill-ins.
  std::span<const int> state_counts;
  // The search takes about as long as it can hope to save in answering this many cases.
  double expected_cases = kThorough;
  // Once a stop is requested, the search soon ends with the best triangulation found so far.
  std::stop_token stop;
};

// Fill-ins that make the graph chordal, with a < b, in ascending order. Each lies inside an atom,
// so a chordal graph gets none. Unless it is stopped, the result depends only on the arguments.
std::vector<Edge> Triangulate(const Graph& graph, const SearchOptions& options);

}  // namespace sepset
