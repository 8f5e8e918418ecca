#include "common/engine/schedule.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <set>
#include <utility>

namespace sepset::inference {
namespace {

// The paths that join a link's leaves. The link's belief needs messages of its own over these edges
// only: those that enter the paths from elsewhere have none of its leaves behind them.
struct Paths {
  int link;
  std::vector<int> edges;  // Lower ones first.
};

class Scheduler {
 public:
  explicit Scheduler(const JoinTree& tree) : tree_(tree), down_(tree.nodes.size()) {}

  Schedule Build() && {
    const int nodes = static_cast<int>(tree_.nodes.size());
    for (int node = 0; node < nodes; ++node) schedule_.tables.push_back({.edge = node});
    schedule_.ones = down_[0] = nodes;
    schedule_.tables.push_back({.edge = 0});
    schedule_.belief_tables.resize(tree_.linkage_leaves.size());

    for (int node = nodes; node-- > 0;) {
      if (!tree_.nodes[node].is_leaf) AddStep(node, 0, node);
    }
    schedule_.upward_steps = static_cast<int>(schedule_.steps.size());
    const std::vector<std::vector<Paths>> paths = PathsByTop();
    for (int node = 0; node < nodes; ++node) {
      for (const Paths& of_link : paths[node]) AddBelief(of_link);
      for (const int child : tree_.nodes[node].children) down_[child] = AddDownward(child);
    }
    for (const int leaf : tree_.evidence_leaves) schedule_.marginal_tables.push_back(down_[leaf]);
    DropUnusedSteps();
    return std::move(schedule_);
  }

 private:
  using Substitutes = absl::flat_hash_map<int, int>;  // From an edge to a table.

  static int Find(const Substitutes& substitutes, int edge, int usual) {
    const auto found = substitutes.find(edge);
    return found == substitutes.end() ? usual : found->second;
  }

  int AddTable(int edge) {
    schedule_.tables.push_back({.edge = edge, .transient = true});
    return static_cast<int>(schedule_.tables.size()) - 1;
  }

  int AddStep(int node, int side, int output) {
    Schedule::Step step{.node = node, .side = side, .output = output};
    for (int other = 0; other < tree_.Sides(node); ++other) {
      if (other == side) continue;
      const int edge = tree_.EdgeAt(node, other);
      step.inputs[step.input_count++] =
          other == 0 ? Find(other_down_, edge, down_[edge]) : Find(other_up_, edge, edge);
    }
    schedule_.steps.push_back(step);
    return output;
  }

  int AddDownward(int edge) {
    const int parent = tree_.nodes[edge].parent;
    const auto& children = tree_.nodes[parent].children;
    return AddStep(parent, 1 + (std::ranges::find(children, edge) - children.begin()),
                   AddTable(edge));
  }

  // Each link's paths, filed under their highest node.
  std::vector<std::vector<Paths>> PathsByTop() const {
    std::vector<std::vector<Paths>> by_top(tree_.nodes.size());
    for (int link = 0; link < tree_.linkage_leaves.size(); ++link) {
      Paths paths{.link = link};
      std::set<int> front(tree_.linkage_leaves[link].begin(), tree_.linkage_leaves[link].end());
      while (front.size() > 1) {
        paths.edges.push_back(front.extract(std::prev(front.end())).value());
        front.insert(tree_.nodes[paths.edges.back()].parent);
      }
      by_top[*front.begin()].push_back(std::move(paths));
    }
    return by_top;
  }

  void AddBelief(const Paths& paths) {
    for (const int edge : paths.edges) {
      const int table =
          tree_.nodes[edge].is_leaf ? schedule_.ones : AddStep(edge, 0, AddTable(edge));
      other_up_[edge] = table;
    }
    for (const int edge : std::views::reverse(paths.edges)) {
      const int table = AddDownward(edge);
      other_down_[edge] = table;
    }
    for (const int leaf : tree_.linkage_leaves[paths.link]) {
      schedule_.belief_tables[paths.link].push_back(Find(other_down_, leaf, down_[leaf]));
    }
    other_up_.clear();
    other_down_.clear();
  }

  void DropUnusedSteps() {
    std::vector<int> results = schedule_.marginal_tables;
    results.push_back(0);
    for (const std::vector<int>& tables : schedule_.belief_tables) {
      results.insert(results.end(), tables.begin(), tables.end());
    }
    for (const int table : results) schedule_.tables[table].transient = false;
    size_t kept = 0;
    for (const int step : schedule_.StepsFor(results)) {
      schedule_.steps[kept++] = schedule_.steps[step];
    }
    schedule_.steps.resize(kept);
  }

  const JoinTree& tree_;
  Schedule schedule_;
  std::vector<int> down_;  // The table of the message down each edge.
  // While a belief is being scheduled: the messages that leave out its link.
  Substitutes other_up_;
  Substitutes other_down_;
};

// Hands out the lowest range that is free.
class FirstFit {
 public:
  size_t Take(size_t size) {
    auto hole = holes_.extract(std::ranges::find_if(
        holes_, [&](const auto& hole) { return hole.second >= hole.first + size; }));
    const size_t begin = hole.key();
    hole.key() += size;
    if (hole.key() < hole.mapped()) holes_.insert(std::move(hole));
    return begin;
  }

  void Release(size_t begin, size_t size) {
    if (size == 0) return;
    size_t end = begin + size;
    if (auto after = holes_.extract(end)) end = after.mapped();
    const auto next = holes_.lower_bound(begin);
    if (next != holes_.begin() && std::prev(next)->second == begin) {
      std::prev(next)->second = end;
    } else {
      holes_.emplace(begin, end);
    }
  }

 private:
  std::map<size_t, size_t> holes_ = {{0, std::numeric_limits<size_t>::max()}};  // Begin to end.
};

}  // namespace

std::vector<int> Schedule::StepsFor(std::span<const int> wanted) const {
  std::vector<uint8_t> needed(tables.size());
  for (const int table : wanted) needed[table] = 1;
  std::vector<int> found;
  for (int index = static_cast<int>(steps.size()); index-- > 0;) {
    if (needed[steps[index].output] == 0) continue;
    found.push_back(index);
    for (const int input : steps[index].input_tables()) needed[input] = 1;
  }
  std::ranges::reverse(found);
  return found;
}

Schedule BuildSchedule(const JoinTree& tree) { return Scheduler(tree).Build(); }

// A question runs some of the steps in the same order, so what is safe for all is safe for it.
Placement Place(const Schedule& schedule, std::span<const uint32_t> sizes, bool reuse_memory) {
  Placement placement{.offsets = std::vector<size_t>(sizes.size()), .reuses_memory = reuse_memory};
  FirstFit arena;
  const auto place = [&](int table) {
    placement.offsets[table] = arena.Take(sizes[table]);
    placement.entries = std::max(placement.entries, placement.offsets[table] + sizes[table]);
  };
  std::vector<int> readers(sizes.size());
  for (const Schedule::Step& step : schedule.steps) {
    for (const int input : step.input_tables()) ++readers[input];
  }
  for (int table = 0; table < sizes.size(); ++table) {
    if (!schedule.tables[table].transient) place(table);
  }
  for (const Schedule::Step& step : schedule.steps) {
    if (schedule.tables[step.output].transient) place(step.output);
    for (const int input : step.input_tables()) {
      if (reuse_memory && schedule.tables[input].transient && --readers[input] == 0) {
        arena.Release(placement.offsets[input], sizes[input]);
      }
    }
  }
  return placement;
}

}  // namespace sepset::inference
