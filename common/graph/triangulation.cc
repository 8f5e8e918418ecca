#include "common/graph/triangulation.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/graph/atoms.h"
#include "common/graph/junction_tree.h"
#include "common/graph/local_search.h"
#include "common/graph/minimal_triangulation.h"
#include "common/graph/search_context.h"

namespace sepset {
namespace {

// Budgets are in steps of about a nanosecond. A graph's atoms divide kMaxSteps among them in
// proportion to their sizes, and each gets kMaxStepsPerNode for each node besides.
constexpr double kMaxSteps = 1.2e9;
constexpr double kMaxStepsPerNode = 1e4;
// A descent counts as making progress when it brings the cost below this share of what it was.
constexpr double kProgress = 0.999;
// Likewise for extending a search whose time is bounded by the expected cases.
constexpr double kRealGain = 0.98;

// Both budgets grow faster than the cost, because costly graphs are also the hard ones. A hundred
// nodes with small cliques get a few milliseconds.
double StepsForFillIns(double fill_ins) { return 3e4 * fill_ins * std::max(1.0, fill_ins / 200); }

// `last_gain` is the step at which the search last saved a real share of the entries.
double StepsForEntries(double entries, int nodes, double expected_cases, double last_gain) {
  // No search brings this many entries within any machine's memory.
  constexpr double kHopelessEntries = 1e18;
  // What an entry costs the engine.
  constexpr double kStepsToCompile = 5;
  constexpr double kStepsPerCase = 0.3;
  // The share of that which searching can hope to save: in all, and once it has stopped gaining.
  constexpr double kHopedSaving = 0.2;
  constexpr double kHopedLateSaving = 0.015;
  if (entries > kHopelessEntries) return 0;
  const double thorough = std::max(3e4 * nodes, 0.4 * entries * std::sqrt(entries));
  const double on_cases = kStepsPerCase * expected_cases * entries;
  return std::min(
      thorough, kHopedSaving * kStepsToCompile * entries +
                    std::min(kHopedSaving * on_cases, 2 * last_gain + kHopedLateSaving * on_cases));
}

std::vector<int> StateCountsOf(std::span<const Node> nodes, std::span<const int> state_counts) {
  std::vector<int> counts;
  if (state_counts.empty()) return counts;
  for (const Node node : nodes) counts.push_back(state_counts[node]);
  return counts;
}

// The atoms that need fill-ins.
std::vector<std::vector<Node>> IncompleteAtoms(const Graph& graph) {
  std::vector<std::vector<Node>> atoms = Atoms(graph);
  std::erase_if(atoms, [&](const std::vector<Node>& atom) { return graph.IsClique(atom); });
  return atoms;
}

// Descends from one greedy start after another, and crosses each result with the best so far.
class AtomSearch {
 public:
  AtomSearch(Graph atom, SearchOptions options, double max_steps)
      : atom_(std::move(atom)),
        options_(std::move(options)),
        max_steps_(max_steps),
        edge_count_(static_cast<double>(atom_.Edges().size())) {}

  // Returns the chordal graph.
  Graph Run() {
    const JunctionTree start = MinimalTriangulation(atom_);
    least_cost_ = last_gain_.cost = Cost(start, options_.state_counts);
    Solution best = Descend(start, /*diversify=*/false);
    // Once descents keep ending at the best cost, or add nothing to it, little is left to find.
    const int max_ties = 6 + atom_.size() / 40;
    const int max_idle = 10 + atom_.size() / 4;
    for (int ties = 0, idle = 0; ties < max_ties && idle < max_idle && InBudget();) {
      Solution rival = Descend(start, /*diversify=*/true);
      if (rival.cost == best.cost) {
        ++ties;
        continue;
      }
      if (InBudget()) rival = Cross(best.chordal, rival.chordal);
      ++idle;
      if (rival.cost < best.cost) idle = ties = 0;
      if (rival.cost <= best.cost) best = std::move(rival);
    }
    return std::move(best.chordal);
  }

 private:
  struct Solution {
    Graph chordal;
    double cost;
  };

  // The budget shrinks with the cost, and so with what is left to save.
  bool InBudget() const {
    const double budget =
        options_.state_counts.empty()
            ? StepsForFillIns(least_cost_ - edge_count_)
            : StepsForEntries(least_cost_, atom_.size(), options_.expected_cases, last_gain_.step);
    return context_.steps() < std::min(budget, max_steps_) && !options_.stop.stop_requested();
  }

  void NoteCost(double cost) {
    least_cost_ = std::min(least_cost_, cost);
    if (cost < kRealGain * last_gain_.cost) last_gain_ = {context_.steps(), cost};
  }

  // Stops once `patience` moves in a row have made no progress.
  void Improve(LocalSearch& search, int patience, bool whole_atom) {
    double mark = search.cost();
    for (int idle = 0; idle < patience && InBudget(); ++idle) {
      search.Move();
      if (whole_atom) NoteCost(search.cost());
      if (search.cost() < kProgress * mark) {
        mark = search.cost();
        idle = 0;
      }
    }
  }

  Solution Finish(LocalSearch& search, int patience) {
    Improve(search, patience, /*whole_atom=*/true);
    Graph chordal = search.ChordalGraph();
    const double cost = Cost(BuildJunctionTree(chordal), options_.state_counts);
    context_.Spend(1000 * atom_.size());
    return {std::move(chordal), cost};
  }

  Solution Descend(const JunctionTree& start, bool diversify) {
    LocalSearch search(atom_, options_.state_counts, start, context_);
    for (int i = 0; i < (diversify ? 1 : 2) && InBudget(); ++i) {
      search.Restart(/*keep_worse=*/diversify);
      NoteCost(search.cost());
    }
    return Finish(search, atom_.size());
  }

  // The edges that two triangulations agree on split the graph into smaller atoms. Each of those
  // can take either parent's fill-ins, and is then searched on its own.
  Solution Cross(const Graph& first, const Graph& second) {
    std::vector<Edge> edges = first.Edges();
    std::erase_if(edges, [&](Edge edge) { return !second.HasEdge(edge.a, edge.b); });
    const Graph agreed(atom_.size(), edges);
    context_.Spend(600 * std::ssize(edges));
    for (const std::vector<Node>& part : IncompleteAtoms(agreed)) {
      const std::vector<int> counts = StateCountsOf(part, options_.state_counts);
      const JunctionTree a = BuildJunctionTree(first.Subgraph(part));
      const JunctionTree b = BuildJunctionTree(second.Subgraph(part));
      LocalSearch search(agreed.Subgraph(part), counts, Cost(a, counts) < Cost(b, counts) ? a : b,
                         context_);
      Improve(search, static_cast<int>(part.size()) / 2, /*whole_atom=*/false);
      for (const auto [x, y] : search.ChordalGraph().Edges()) edges.push_back({part[x], part[y]});
    }
    LocalSearch search(atom_, options_.state_counts, BuildJunctionTree(Graph(atom_.size(), edges)),
                       context_);
    return Finish(search, atom_.size() / 2);
  }

  const Graph atom_;
  const SearchOptions options_;
  const double max_steps_;
  const double edge_count_;
  double least_cost_ = 0;
  struct {
    double step = 0;
    double cost = 0;
  } last_gain_;
  SearchContext context_;
};

}  // namespace

std::vector<Edge> Triangulate(const Graph& graph, const SearchOptions& options) {
  const std::vector<std::vector<Node>> atoms = IncompleteAtoms(graph);
  double total_size = 0;
  for (const std::vector<Node>& atom : atoms) total_size += static_cast<double>(atom.size());

  std::vector<Edge> fill_ins;
  for (const std::vector<Node>& atom : atoms) {
    const std::vector<int> counts = StateCountsOf(atom, options.state_counts);
    const double max_steps = (kMaxSteps / total_size + kMaxStepsPerNode) * atom.size();
    AtomSearch search(graph.Subgraph(atom), {counts, options.expected_cases, options.stop},
                      max_steps);
    for (const auto [a, b] : search.Run().Edges()) {
      if (!graph.HasEdge(atom[a], atom[b])) fill_ins.push_back({atom[a], atom[b]});
    }
  }
  std::ranges::sort(fill_ins);
  return fill_ins;
}

}  // namespace sepset
