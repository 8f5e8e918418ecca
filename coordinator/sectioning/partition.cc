#include "coordinator/sectioning/partition.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace sepset {
namespace {

// The cost of a d-sepset, per bit of its joint states. For scale, a part of the mean size costs 2.
constexpr double kCostPerBit = 0.01;
// Cutting at a group of children may add a clique. Together, such cliques may add this fraction to
// the tree's table entries.
constexpr double kGroupingAllowance = 0.1;
constexpr int kMovesPerPart = 300;
constexpr double kMaxCandidateVisits = 1e7;

// The base-2 logarithm of the number of joint states.
double Bits(std::span<const Node> nodes, std::span<const int> state_counts) {
  double bits = 0;
  for (const Node node : nodes) bits += std::log2(state_counts[node]);
  return bits;
}

// A place where a part may start: a clique, or a group of some of one clique's children. Without
// groups, a clique with many small children, as in a naive Bayes model, could only have them cut
// off one at a time.
struct CutCandidate {
  int parent = -1;
  int clique = -1;        // -1 for a group.
  int new_variables = 0;  // How many of the clique's variables are not in its separator.
  std::vector<Node> separator;
  double bits = 0;
  bool may_cut = true;
};

// The candidates form a tree, in which each comes after its parent. The children of a clique hang
// from a chain of groups, and each group holds all the later children.
std::vector<CutCandidate> CutCandidates(const JunctionTree& tree, std::span<const int> state_counts,
                                        int parts) {
  const auto& cliques = tree.cliques;
  std::vector<std::vector<int>> children(cliques.size());
  for (int c = 1; c < cliques.size(); ++c) children[cliques[c].parent].push_back(c);
  const double max_bits = std::log2(kGroupingAllowance * TableEntries(tree, state_counts) / parts);

  std::vector<CutCandidate> candidates;
  std::vector<int> candidate_of(cliques.size());
  const auto add_clique = [&](int c, int parent) {
    candidate_of[c] = candidates.size();
    const int new_variables = cliques[c].nodes.size() - cliques[c].separator.size();
    candidates.push_back({parent, c, new_variables, cliques[c].separator});
  };
  add_clique(0, -1);
  for (int c = 0; c < cliques.size(); ++c) {
    std::vector<int>& order = children[c];
    std::ranges::stable_sort(order, [&](int a, int b) {
      const std::vector<Node>& x = cliques[a].separator;
      const std::vector<Node>& y = cliques[b].separator;
      return x.size() != y.size() ? x.size() > y.size() : x < y;
    });
    std::vector<std::vector<Node>> unions(order.size() + 1);
    for (size_t i = order.size(); i-- > 0;) {
      std::ranges::set_union(unions[i + 1], cliques[order[i]].separator,
                             std::back_inserter(unions[i]));
    }
    int attach_to = candidate_of[c];
    for (size_t i = 0; i < order.size(); ++i) {
      if (i > 0 && i + 1 < order.size()) {
        // Cutting here makes the union of the later children's separators a d-sepset. Unless it
        // equals one of them, it may become a new clique, which must be small.
        const bool cheap =
            unions[i] == cliques[order[i]].separator || Bits(unions[i], state_counts) <= max_bits;
        candidates.push_back({.parent = attach_to, .separator = unions[i], .may_cut = cheap});
        attach_to = candidates.size() - 1;
      }
      add_clique(order[i], attach_to);
    }
  }
  for (CutCandidate& candidate : candidates) {
    candidate.bits = Bits(candidate.separator, state_counts);
  }
  return candidates;
}

// Bisects the tree recursively, and then improves the result by local search: each move removes a
// few cuts at random and makes new ones, and is kept unless it raises the cost.
class CutSearch {
 public:
  CutSearch(const std::vector<CutCandidate>& candidates, int parts)
      : candidates_(candidates),
        parts_(parts),
        subtrees_(candidates.size()),
        cut_(candidates.size()) {
    for (const CutCandidate& candidate : candidates) {
      mean_size_ += static_cast<double>(candidate.new_variables) / parts;
    }
  }

  // For each candidate, whether a part starts there.
  std::vector<char> Run() && {
    cut_[0] = true;
    AddMissingCuts(/*noisy=*/false);
    std::vector<char> best = cut_;
    std::vector<int> best_roots = roots_;
    double least = Cost();
    const double moves =
        std::min<double>(kMovesPerPart * (parts_ - 1), kMaxCandidateVisits / candidates_.size());
    for (int move = 0; move < moves; ++move) {
      for (int n = 1 + random_() % 4; n > 0; --n) {
        cut_[best_roots[1 + random_() % (parts_ - 1)]] = false;
      }
      AddMissingCuts(/*noisy=*/true);
      if (const double cost = Cost(); cost <= least) {
        least = cost;
        best = cut_;
        best_roots = roots_;
      }
      cut_ = best;
    }
    return best;
  }

 private:
  // A candidate, together with its descendants in the same part.
  struct Subtree {
    int root = 0;  // The candidate at which this part starts.
    int new_variables = 0;
    int cliques = 0;
    int target_parts = 0;  // Only at a root: how many parts this part is to be cut into.
  };
  struct Bisection {
    double cost = std::numeric_limits<double>::infinity();
    int candidate = -1;
    int target_parts = 0;
  };

  double Size(int candidate) const {
    return subtrees_[candidate].new_variables + candidates_[candidate].separator.size();
  }
  // The cost of cutting `size` variables into `parts` equal parts. The square penalises a large
  // part, and the reciprocal a tiny one.
  double Cost(double size, int parts) const {
    const double share = size / (parts * mean_size_);
    return parts * (share * share + 1 / share);
  }
  double Cost() const {
    double cost = 0;
    for (const int root : roots_) {
      cost += Cost(Size(root), 1) + kCostPerBit * candidates_[root].bits;
    }
    return cost;
  }

  void UpdateSubtrees() {
    roots_.clear();
    for (int c = 0; c < candidates_.size(); ++c) {
      if (cut_[c]) roots_.push_back(c);
      subtrees_[c].root = cut_[c] ? c : subtrees_[candidates_[c].parent].root;
      subtrees_[c].new_variables = candidates_[c].new_variables;
      subtrees_[c].cliques = candidates_[c].clique >= 0 ? 1 : 0;
    }
    for (int c = candidates_.size(); c-- > 0;) {
      if (cut_[c]) continue;
      subtrees_[candidates_[c].parent].new_variables += subtrees_[c].new_variables;
      subtrees_[candidates_[c].parent].cliques += subtrees_[c].cliques;
    }
  }

  // Cuts the largest parts until there are `parts_` of them. `noisy` varies the choice of cuts.
  void AddMissingCuts(bool noisy) {
    UpdateSubtrees();
    for (const int root : roots_) subtrees_[root].target_parts = 1;
    for (int missing = parts_ - roots_.size(); missing > 0; --missing) {
      const int largest = std::ranges::max(roots_, {}, [&](int root) {
        return subtrees_[root].target_parts < subtrees_[root].cliques
                   ? Size(root) / subtrees_[root].target_parts
                   : 0;
      });
      ++subtrees_[largest].target_parts;
    }
    while (roots_.size() < parts_) {
      Bisect(noisy);
      UpdateSubtrees();
    }
  }

  // Makes one cut in each part whose `target_parts` is above 1.
  void Bisect(bool noisy) {
    std::vector<Bisection> best(candidates_.size());
    for (int c = 0; c < candidates_.size(); ++c) {
      const Subtree& below = subtrees_[c];
      const Subtree& whole = subtrees_[below.root];
      if (whole.target_parts == 1 || cut_[c] || !candidates_[c].may_cut) continue;
      // Every part needs a clique.
      const int least = std::max(1, whole.target_parts - (whole.cliques - below.cliques));
      const int most = std::min(whole.target_parts - 1, below.cliques);
      if (least > most) continue;
      const double rest = Size(below.root) - below.new_variables;
      const int target_parts = std::clamp<int>(
          std::lround(whole.target_parts * Size(c) / (Size(c) + rest)), least, most);
      const double cost = Cost(Size(c), target_parts) +
                          Cost(rest, whole.target_parts - target_parts) +
                          kCostPerBit * (candidates_[c].bits + (noisy ? random_() % 16 : 0));
      if (cost < best[below.root].cost) best[below.root] = {cost, c, target_parts};
    }
    for (const int root : roots_) {
      if (best[root].candidate < 0) continue;
      cut_[best[root].candidate] = true;
      subtrees_[best[root].candidate].target_parts = best[root].target_parts;
      subtrees_[root].target_parts -= best[root].target_parts;
    }
  }

  const std::vector<CutCandidate>& candidates_;
  const int parts_;
  double mean_size_ = 0;
  std::vector<Subtree> subtrees_;
  std::vector<char> cut_;
  std::vector<int> roots_;
  std::minstd_rand random_;
};

}  // namespace

Partition PartitionTree(const JunctionTree& tree, std::span<const int> state_counts, int parts) {
  parts = std::min<int>(parts, tree.cliques.size());
  const std::vector<CutCandidate> candidates = CutCandidates(tree, state_counts, parts);
  const std::vector<char> cut = CutSearch(candidates, parts).Run();

  Partition partition{.part_of = std::vector<int>(tree.cliques.size())};
  std::vector<int> part_of_candidate(candidates.size());
  for (size_t c = 0; c < candidates.size(); ++c) {
    part_of_candidate[c] = c == 0 ? -1 : part_of_candidate[candidates[c].parent];
    if (cut[c]) {
      partition.parts.push_back({part_of_candidate[c], candidates[c].separator});
      part_of_candidate[c] = partition.parts.size() - 1;
    }
    if (candidates[c].clique >= 0) partition.part_of[candidates[c].clique] = part_of_candidate[c];
  }
  return partition;
}

}  // namespace sepset
