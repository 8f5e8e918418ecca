#include "coordinator/sectioning/partition.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace sepset {
namespace {

// Beside the costs of the parts, each about 2, a d-sepset costs this for each bit.
constexpr double kCostOfABit = 0.01;
// The share of the tree's entries that grouping may add.
constexpr double kGroupingAllowance = 0.1;
constexpr int kMovesPerPart = 300;
constexpr double kMaxSiteVisits = 1e7;

double Bits(std::span<const Node> nodes, std::span<const int> state_counts) {
  double bits = 0;
  for (const Node node : nodes) bits += std::log2(state_counts[node]);
  return bits;
}

// A clique, or a group of some of one clique's children. Without groups, a hub with many small
// children, as in a naive Bayes model, could only lose them one at a time.
struct Site {
  int parent = -1;
  int clique = -1;
  int fresh = 0;  // The variables that first appear here.
  std::vector<Node> separator;
  double bits = 0;
  bool may_cut = true;
};

// Each site comes after its parent. The children of a clique hang from a chain of groups, each of
// which holds all the later ones.
std::vector<Site> Sites(const JunctionTree& tree, std::span<const int> state_counts, int parts) {
  const auto& cliques = tree.cliques;
  std::vector<std::vector<int>> children(cliques.size());
  for (int c = 1; c < cliques.size(); ++c) children[cliques[c].parent].push_back(c);
  const double most_bits = std::log2(kGroupingAllowance * TableEntries(tree, state_counts) / parts);

  std::vector<Site> sites;
  std::vector<int> site_of(cliques.size());
  const auto add_clique = [&](int c, int parent) {
    site_of[c] = sites.size();
    const int fresh = cliques[c].nodes.size() - cliques[c].separator.size();
    sites.push_back({parent, c, fresh, cliques[c].separator});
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
    int hook = site_of[c];
    for (size_t i = 0; i < order.size(); ++i) {
      if (i > 0 && i + 1 < order.size()) {
        // A union that is no child's separator may become a clique of its own.
        const bool cheap =
            unions[i] == cliques[order[i]].separator || Bits(unions[i], state_counts) <= most_bits;
        sites.push_back({.parent = hook, .separator = unions[i], .may_cut = cheap});
        hook = sites.size() - 1;
      }
      add_clique(order[i], hook);
    }
  }
  for (Site& site : sites) site.bits = Bits(site.separator, state_counts);
  return sites;
}

// Bisects recursively, and then keeps taking back a few cuts and making them again.
class CutSearch {
 public:
  CutSearch(const std::vector<Site>& sites, int parts)
      : sites_(sites), parts_(parts), tallies_(sites.size()), cut_(sites.size()) {
    for (const Site& site : sites) mean_size_ += static_cast<double>(site.fresh) / parts;
  }

  // By site, whether a part starts there.
  std::vector<char> Run() && {
    cut_[0] = true;
    Complete(/*noisy=*/false);
    std::vector<char> best = cut_;
    std::vector<int> best_tops = tops_;
    double least = Cost();
    const double moves =
        std::min<double>(kMovesPerPart * (parts_ - 1), kMaxSiteVisits / sites_.size());
    for (int move = 0; move < moves; ++move) {
      for (int n = 1 + random_() % 4; n > 0; --n) {
        cut_[best_tops[1 + random_() % (parts_ - 1)]] = false;
      }
      Complete(/*noisy=*/true);
      if (const double cost = Cost(); cost <= least) {
        least = cost;
        best = cut_;
        best_tops = tops_;
      }
      cut_ = best;
    }
    return best;
  }

 private:
  struct Tally {
    int top = 0;    // The site at which this one's part starts.
    int fresh = 0;  // Of this site and those below it in its part.
    int cliques = 0;
    int quota = 0;  // At a top, how many parts its part is to become.
  };
  struct Bisection {
    double cost = std::numeric_limits<double>::infinity();
    int site = -1;
    int quota = 0;
  };

  double Size(int site) const { return tallies_[site].fresh + sites_[site].separator.size(); }
  // Of equal parts. The square shuns a large part, and the reciprocal a tiny one.
  double Cost(double size, int parts) const {
    const double share = size / (parts * mean_size_);
    return parts * (share * share + 1 / share);
  }
  double Cost() const {
    double cost = 0;
    for (const int top : tops_) cost += Cost(Size(top), 1) + kCostOfABit * sites_[top].bits;
    return cost;
  }

  void Count() {
    tops_.clear();
    for (int s = 0; s < sites_.size(); ++s) {
      if (cut_[s]) tops_.push_back(s);
      tallies_[s].top = cut_[s] ? s : tallies_[sites_[s].parent].top;
      tallies_[s].fresh = sites_[s].fresh;
      tallies_[s].cliques = sites_[s].clique >= 0 ? 1 : 0;
    }
    for (int s = sites_.size(); s-- > 0;) {
      if (cut_[s]) continue;
      tallies_[sites_[s].parent].fresh += tallies_[s].fresh;
      tallies_[sites_[s].parent].cliques += tallies_[s].cliques;
    }
  }

  // Makes the cuts that are missing, in the parts that are largest.
  void Complete(bool noisy) {
    Count();
    for (const int top : tops_) tallies_[top].quota = 1;
    for (int missing = parts_ - tops_.size(); missing > 0; --missing) {
      const int largest = std::ranges::max(tops_, {}, [&](int top) {
        return tallies_[top].quota < tallies_[top].cliques ? Size(top) / tallies_[top].quota : 0;
      });
      ++tallies_[largest].quota;
    }
    while (tops_.size() < parts_) {
      Bisect(noisy);
      Count();
    }
  }

  // Cuts once each part whose quota is above 1.
  void Bisect(bool noisy) {
    std::vector<Bisection> best(sites_.size());
    for (int s = 0; s < sites_.size(); ++s) {
      const Tally& below = tallies_[s];
      const Tally& whole = tallies_[below.top];
      if (whole.quota == 1 || cut_[s] || !sites_[s].may_cut) continue;
      // Every part needs a clique.
      const int least = std::max(1, whole.quota - (whole.cliques - below.cliques));
      const int most = std::min(whole.quota - 1, below.cliques);
      if (least > most) continue;
      const double rest = Size(below.top) - below.fresh;
      const int quota =
          std::clamp<int>(std::lround(whole.quota * Size(s) / (Size(s) + rest)), least, most);
      const double cost = Cost(Size(s), quota) + Cost(rest, whole.quota - quota) +
                          kCostOfABit * (sites_[s].bits + (noisy ? random_() % 16 : 0));
      if (cost < best[below.top].cost) best[below.top] = {cost, s, quota};
    }
    for (const int top : tops_) {
      if (best[top].site < 0) continue;
      cut_[best[top].site] = true;
      tallies_[best[top].site].quota = best[top].quota;
      tallies_[top].quota -= best[top].quota;
    }
  }

  const std::vector<Site>& sites_;
  const int parts_;
  double mean_size_ = 0;
  std::vector<Tally> tallies_;
  std::vector<char> cut_;
  std::vector<int> tops_;
  std::minstd_rand random_;
};

}  // namespace

Partition PartitionTree(const JunctionTree& tree, std::span<const int> state_counts, int parts) {
  parts = std::min<int>(parts, tree.cliques.size());
  const std::vector<Site> sites = Sites(tree, state_counts, parts);
  const std::vector<char> cut = CutSearch(sites, parts).Run();

  Partition partition{.part_of = std::vector<int>(tree.cliques.size())};
  std::vector<int> part_of_site(sites.size());
  for (size_t s = 0; s < sites.size(); ++s) {
    part_of_site[s] = s == 0 ? -1 : part_of_site[sites[s].parent];
    if (cut[s]) {
      partition.parts.push_back({part_of_site[s], sites[s].separator});
      part_of_site[s] = partition.parts.size() - 1;
    }
    if (sites[s].clique >= 0) partition.part_of[sites[s].clique] = part_of_site[s];
  }
  return partition;
}

}  // namespace sepset
