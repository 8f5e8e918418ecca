#include "common/engine/join_tree.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "common/engine/draft_tree.h"

namespace sepset::inference {
namespace {

using Factor = DraftTree::Factor;

// Searches look at no more candidates than this, which keeps the whole near-linear.
constexpr int kMaxCandidates = 32;

struct Clique {
  Scope variables;
  std::vector<int> edges;  // To neighbouring cliques and to leaves.
  std::vector<Factor> factors;
};

// Replaces a clique by a tree of nodes, joining its edges two at a time as one would choose an
// order for contracting tensors.
class CliqueSplitter {
 public:
  CliqueSplitter(const Domain& domain, const Clique& clique, DraftTree& draft)
      : domain_(domain), variables_(clique.variables), draft_(draft) {
    for (const int edge : clique.edges) Add(edge);
    int range = 0;
    for (const Factor& factor : clique.factors) {
      const Factor* const pointer = &factor;
      if (range == 0 || range + factor.range <= kMaxWeightRange) {
        range += factor.range;
        factors_.emplace_back(MaskOf(factor.scope), pointer);
        Count(factors_.back().first, 1);
      } else {
        // Folding it with the others might underflow, so it sends a message like any table.
        const int edge = draft.AddEdge(factor.scope);
        draft.AddNode({&edge, 1}, {&pointer, 1});
        Add(edge);
      }
    }
  }

  void Split() {
    while (items_.size() > 2) {
      const Item a = *items_.begin();
      items_.erase(items_.begin());
      const Item b = items_.extract(PartnerOf(a)).value();
      Count(a.mask, -1);
      Count(b.mask, -1);
      const std::vector<const Factor*> factors = TakeFactorsWithin(a.mask | b.mask);
      const int edge = draft_.AddEdge(ScopeOf((a.mask | b.mask) & UsedAtLeast(1)));
      draft_.AddNode(std::array{a.edge, b.edge, edge}, factors);
      Add(edge);
    }
    std::vector<int> edges;
    edges.reserve(items_.size());
    for (const Item& item : items_) edges.push_back(item.edge);
    draft_.AddNode(edges, TakeFactorsWithin(~Mask{0}));
  }

 private:
  using Mask = uint64_t;  // A bit for each of the clique's variables.

  // An edge with a loose end. Equal scopes sort together, oldest first, so they join in a balanced
  // tree.
  struct Item {
    double entries;
    Mask mask;
    int edge;
    friend auto operator<=>(const Item&, const Item&) = default;
  };

  Mask MaskOf(const Scope& scope) const {
    Mask mask = 0;
    for (const VariableId variable : scope) {
      mask |= Mask{1} << (std::ranges::lower_bound(variables_, variable) - variables_.begin());
    }
    return mask;
  }

  Scope ScopeOf(Mask mask) const {
    Scope scope;
    for (; mask != 0; mask &= mask - 1) scope.push_back(variables_[std::countr_zero(mask)]);
    return scope;
  }

  double Entries(Mask mask) const { return domain_.Entries(ScopeOf(mask)); }

  void Count(Mask mask, int change) {
    for (; mask != 0; mask &= mask - 1) uses_[std::countr_zero(mask)] += change;
  }

  Mask UsedAtLeast(int times) const {
    Mask mask = 0;
    for (int bit = 0; bit < variables_.size(); ++bit) mask |= Mask{uses_[bit] >= times} << bit;
    return mask;
  }

  void Add(int edge) {
    const Mask mask = MaskOf(draft_.scope(edge));
    items_.insert({Entries(mask), mask, edge});
    Count(mask, 1);
  }

  std::vector<const Factor*> TakeFactorsWithin(Mask mask) {
    std::vector<const Factor*> taken;
    std::erase_if(factors_, [&](const auto& factor) {
      if ((factor.first & ~mask) != 0) return false;
      Count(factor.first, -1);
      taken.push_back(factor.second);
      return true;
    });
    return taken;
  }

  // If some item covers `a`, the partner must lie within it too, so that nothing grows.
  std::set<Item>::iterator PartnerOf(const Item& a) const {
    if (items_.begin()->mask == a.mask) return items_.begin();
    const auto end = std::next(items_.begin(), std::min<int>(items_.size(), kMaxCandidates));
    const auto cover =
        std::find_if(items_.begin(), end, [&](const Item& b) { return (a.mask & ~b.mask) == 0; });
    const Mask once = UsedAtLeast(1);
    const Mask twice = UsedAtLeast(2);
    const Mask thrice = UsedAtLeast(3);
    auto best = items_.begin();
    double least = std::numeric_limits<double>::infinity();
    for (auto b = items_.begin(); b != end; ++b) {
      if (cover != end && (b->mask & ~cover->mask) != 0) continue;
      const Mask both = a.mask | b->mask;
      const Mask kept = (both & thrice) | ((a.mask ^ b->mask) & twice);
      double cost = Entries(both) + 2 * Entries(kept);
      if (cover == end) cost += Entries((once & ~both) | kept);
      if (cost < least) {
        least = cost;
        best = b;
      }
    }
    return best;
  }

  const Domain& domain_;
  const Scope& variables_;
  DraftTree& draft_;
  std::set<Item> items_;
  std::vector<std::pair<Mask, const Factor*>> factors_;
  std::array<int, kMaxCliqueVariables> uses_ = {};  // By the items and factors that are left.
};

int RangeOf(std::span<const double> values) {
  double least = 1;
  double greatest = 1;
  for (const double value : values) {
    least = std::min(least, value == 0 ? 1 : value);
    greatest = std::max(greatest, value);
  }
  return 1 + std::max(-std::ilogb(least), std::ilogb(greatest));
}

class Builder {
 public:
  explicit Builder(const Problem& problem)
      : problem_(problem),
        domain_(problem.state_counts),
        draft_(domain_),
        cliques_(std::max<size_t>(1, problem.junction_tree.cliques.size())),
        holders_(domain_.size()),
        homes_(domain_.size(), {std::numeric_limits<double>::infinity(), 0}) {}

  JoinTree Build() && {
    AddCliques();
    for (int index = 0; index < problem_.factors.size(); ++index) {
      const Problem::Factor& factor = problem_.factors[index];
      Scope scope = domain_.Varying(factor.scope);
      Clique& host = HostOf(scope);
      host.factors.push_back({index, std::move(scope), RangeOf(factor.values)});
    }
    // The root goes beside the first leaf: of the root link if there is one.
    top_edge_ = draft_.AddEdge({});
    const int top = draft_.AddLeaf(top_edge_);
    JoinTree tree;
    tree.linkage_leaves.resize(problem_.links.size());
    if (problem_.root_link >= 0) AddLink(problem_.root_link, tree);
    for (VariableId variable = 0; variable < domain_.size(); ++variable) {
      tree.evidence_leaves.push_back(
          AddLeaf(domain_.Varying({&variable, 1}), cliques_[homes_[variable].second]));
    }
    for (int link = 0; link < problem_.links.size(); ++link) {
      if (link != problem_.root_link) AddLink(link, tree);
    }
    if (top_edge_ >= 0) cliques_[0].edges.push_back(top_edge_);

    for (const Clique& clique : cliques_) CliqueSplitter(domain_, clique, draft_).Split();
    draft_.MergeNodes();
    std::vector<int> numbers;
    tree.nodes = std::move(draft_).Root(top, numbers);
    for (int& leaf : tree.evidence_leaves) leaf = numbers[leaf];
    for (std::vector<int>& leaves : tree.linkage_leaves) {
      for (int& leaf : leaves) leaf = numbers[leaf];
    }
    return tree;
  }

 private:
  void AddCliques() {
    for (int index = 0; index < problem_.junction_tree.cliques.size(); ++index) {
      const JunctionTree::Clique& clique = problem_.junction_tree.cliques[index];
      cliques_[index].variables = domain_.Varying(clique.nodes);
      for (const VariableId variable : cliques_[index].variables) {
        holders_[variable].push_back(index);
      }
      OfferHome(clique.nodes, index);
      if (clique.parent < 0) continue;
      OfferHome(clique.separator, index);
      const int edge = draft_.AddEdge(domain_.Varying(clique.separator));
      cliques_[index].edges.push_back(edge);
      cliques_[clique.parent].edges.push_back(edge);
    }
  }

  void OfferHome(std::span<const VariableId> variables, int clique) {
    const std::pair place(domain_.Entries(variables), clique);
    for (const VariableId variable : variables)
      homes_[variable] = std::min(homes_[variable], place);
  }

  // A small clique that holds `scope`. The last clique to introduce one of its variables does.
  Clique& HostOf(const Scope& scope) {
    int host = 0;
    std::span<const int> rarest;
    for (const VariableId variable : scope) {
      host = std::max(host, holders_[variable].front());
      if (rarest.empty() || holders_[variable].size() < rarest.size()) rarest = holders_[variable];
    }
    for (const int other : rarest.first(std::min<size_t>(rarest.size(), kMaxCandidates))) {
      const Scope& variables = cliques_[other].variables;
      if (std::ranges::includes(variables, scope) &&
          domain_.Entries(variables) < domain_.Entries(cliques_[host].variables)) {
        host = other;
      }
    }
    return cliques_[host];
  }

  int AddLeaf(const Scope& scope, Clique& host) {
    int edge = draft_.AddEdge(scope);
    const int leaf = draft_.AddLeaf(edge);
    if (top_edge_ >= 0) {
      const int onward = draft_.AddEdge(scope);
      draft_.AddNode(std::array{std::exchange(top_edge_, -1), edge, onward});
      edge = onward;
    }
    host.edges.push_back(edge);
    return leaf;
  }

  void AddLink(int link, JoinTree& tree) {
    std::vector<int>& leaves = tree.linkage_leaves[link];
    for (const JunctionTree::Clique& linkage : problem_.links[link].linkage_tree.cliques) {
      const Scope scope = domain_.Varying(linkage.nodes);
      leaves.push_back(AddLeaf(scope, HostOf(scope)));
    }
    if (leaves.empty()) leaves.push_back(AddLeaf({}, cliques_[0]));
  }

  const Problem& problem_;
  const Domain domain_;
  DraftTree draft_;
  std::vector<Clique> cliques_;
  std::vector<std::vector<int>> holders_;  // For each variable, its cliques in ascending order.
  // For each variable, the entries of the smallest clique or separator with it, and the clique.
  std::vector<std::pair<double, int>> homes_;
  int top_edge_ = -1;  // The edge above the root, while it has a loose end.
};

}  // namespace

JoinTree BuildJoinTree(const Problem& problem) { return Builder(problem).Build(); }

}  // namespace sepset::inference
