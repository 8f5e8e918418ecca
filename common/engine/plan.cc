#include "common/engine/plan.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/threads.h"
#include "common/engine/join_tree.h"
#include "common/engine/tiles.h"
#include "common/engine/variable_order.h"
#include "common/engine/zeros.h"

namespace sepset::inference {
namespace {

constexpr double kMegabyte = 1e6;
// Offsets have 32 bits. A node is never stored, but its blocks and terms are.
constexpr double kMaxTableEntries = 0x1p31 - 1;
constexpr double kMaxNodeEntries = 0x1p38;

// What the plan and one batch's tables may take together, when there is a choice.
constexpr double kBaseBudgetBytes = 30 * kMegabyte;
constexpr double kBudgetBytesPerEntry = 15;
// Small cliques take much more than their entries, so with very many the base grows to this.
constexpr double kBaseBytesPerVariable = 5000;
constexpr double kBudgetShareOfLists = 0.5;
constexpr double kTileShareOfProgram = 0.6;  // About what a program's tiles add to it.
// With fewer lanes than this a step is much slower. To reach them the budget may be stretched.
constexpr int kLanesInCacheLine = 8;
constexpr double kBudgetStretch = 2;

// Finding and listing the live entries takes about as long as it saves in this many cases.
constexpr double kCasesToRepayZeros = 8;
constexpr double kEntriesToRepayThreads = 1e6;

absl::Status TooLarge(double bytes, double limit_bytes) {
  if (bytes > limit_bytes) {
    return ResourceExhausted(
        "the tables need about {:.4g} MB of memory, and the limit is {:.4g} MB", bytes / kMegabyte,
        limit_bytes / kMegabyte);
  }
  return ResourceExhausted(
      "the tables need about {:.4g} MB of memory, and a clique is too large: the limits are {:.0f} "
      "entries in a table and {:.0f} in a product of tables",
      bytes / kMegabyte, kMaxTableEntries, kMaxNodeEntries);
}

// Keeps only the weights that `entries` use, and renumbers the last of each entry's offsets.
void PackWeights(std::span<uint32_t> entries, size_t width, std::vector<double>& weights) {
  if (weights.empty()) return;
  std::vector<uint32_t> positions(weights.size());
  std::vector<double> packed = {0};  // Position 0 means that there is none yet.
  for (size_t at = width - 1; at < entries.size(); at += width) {
    uint32_t& position = positions[entries[at]];
    if (position == 0) {
      position = packed.size();
      packed.push_back(weights[entries[at]]);
    }
    entries[at] = position;
  }
  weights = std::move(packed);
}

class Compiler {
 public:
  // The plan has variable numbers[v] of `problem` as its variable v.
  Compiler(const Problem& problem, std::span<const VariableId> numbers, const Tuning& tuning)
      : problem_(problem),
        tuning_(tuning),
        domain_(problem.state_counts),
        tree_(BuildJoinTree(problem)),
        nodes_(static_cast<int>(tree_.nodes.size())) {
    plan_.schedule = BuildSchedule(tree_);
    const std::vector<int> marginal_tables = std::exchange(plan_.schedule.marginal_tables, {});
    for (const VariableId number : numbers) {
      plan_.evidence_tables.push_back(tree_.evidence_leaves[number]);
      plan_.schedule.marginal_tables.push_back(marginal_tables[number]);
    }
  }

  // Of a session, with no entry left out.
  absl::Status CheckMemory(double limit_bytes) const {
    double entries = 0;
    bool addressable = true;
    for (const Schedule::Table& table : plan_.schedule.tables) entries += EdgeEntries(table.edge);
    for (int node = 0; node < nodes_; ++node) {
      const double weights = domain_.Entries(tree_.nodes[node].weight_scope);
      entries += weights;
      addressable &= std::max(weights, EdgeEntries(node)) <= kMaxTableEntries &&
                     domain_.Entries(tree_.nodes[node].variables) <= kMaxNodeEntries;
    }
    for (const std::vector<int>& leaves : tree_.linkage_leaves) {
      double belief = 0;
      for (const int leaf : leaves) belief += EdgeEntries(leaf);
      entries += 4 * belief;  // Its layout, and a belief in each direction.
      addressable &= belief <= kMaxTableEntries;
    }
    const double bytes = entries * sizeof(double);
    return bytes <= limit_bytes && addressable ? absl::OkStatus() : TooLarge(bytes, limit_bytes);
  }

  Plan Compile(double budget_bytes, double stretched_bytes) && {
    std::vector<Program> upward(nodes_);
    plan_.weights.resize(nodes_);
    ForEachInnerNode([&](int node) {
      plan_.weights[node] = FoldFactors(tree_.nodes[node]);
      upward[node] = Dense(node, 0);
    });
    const bool find_zeros = problem_.expected_cases >= kCasesToRepayZeros;
    const LiveEntries live =
        find_zeros ? LiveEntries(domain_, tree_, upward) : LiveEntries(domain_, tree_);
    sparse_.resize(nodes_);
    if (find_zeros) ChooseSparseNodes(live, upward, budget_bytes * kBudgetShareOfLists);
    SizeTables(live);
    AddPrograms(live, upward);
    AddLinks(live);
    plan_.for_sessions = Place(plan_.schedule, plan_.sizes, /*reuse_memory=*/false);
    plan_.for_batches = Place(plan_.schedule, plan_.sizes, /*reuse_memory=*/true);
    const double spare_bytes = ChooseLanes(budget_bytes, stretched_bytes);
    AddTiles(live, spare_bytes);
    return std::move(plan_);
  }

 private:
  // On several threads, if the tree is large enough to repay their start.
  template <typename Visit>
  void ForEachInnerNode(Visit visit) const {
    const auto if_inner = [&](int node) {
      if (!tree_.nodes[node].is_leaf) visit(node);
    };
    if (TableEntries(problem_.junction_tree, problem_.state_counts) < kEntriesToRepayThreads) {
      for (int node = 0; node < nodes_; ++node) if_inner(node);
      return;
    }
    // Isolated, so that this thread does not take up another agent's call while it waits.
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(0, nodes_, if_inner); });
  }

  double EdgeEntries(int edge) const { return domain_.Entries(tree_.nodes[edge].separator); }

  const double* WeightsOf(int node) const {
    return plan_.weights[node].empty() ? nullptr : plan_.weights[node].data();
  }

  std::vector<double> FoldFactors(const JoinTree::Node& node) const {
    if (node.factors.empty() && !node.children.empty()) return {};
    std::vector<double> weights(domain_.Entries(node.weight_scope), 1);
    // In two levels, so that the offsets take little memory.
    const std::span<const VariableId> scope = node.weight_scope;
    const size_t split = domain_.Entries(scope) < 256 ? 0 : scope.size() / 2;
    for (const int index : node.factors) {
      const Problem::Factor& factor = problem_.factors[index];
      const std::array<std::span<const VariableId>, 1> table = {factor.scope};
      const std::vector<uint32_t> inner = domain_.Offsets(scope.subspan(split), table);
      double* weight = weights.data();
      for (const uint32_t outer : domain_.Offsets(scope.first(split), table)) {
        for (const uint32_t offset : inner) *weight++ *= factor.values[outer + offset];
      }
    }
    return weights;
  }

  Program Dense(int node, int side) const {
    absl::InlinedVector<std::span<const VariableId>, kMaxInputs + 2> tables;
    tables.emplace_back(tree_.nodes[tree_.EdgeAt(node, side)].separator);
    for (int other = 0; other < tree_.Sides(node); ++other) {
      if (other != side) tables.emplace_back(tree_.nodes[tree_.EdgeAt(node, other)].separator);
    }
    if (WeightsOf(node) != nullptr) tables.emplace_back(tree_.nodes[node].weight_scope);
    return DenseProgram(domain_, tree_.nodes[node].variables, tables, WeightsOf(node));
  }

  // The emptiest nodes first, while their lists fit.
  void ChooseSparseNodes(const LiveEntries& live, std::span<const Program> upward, double bytes) {
    std::vector<std::pair<double, int>> by_density;
    for (int node = 0; node < nodes_; ++node) {
      if (tree_.nodes[node].is_leaf) continue;
      const double density = live.in_node(node) / domain_.Entries(tree_.nodes[node].variables);
      // A program of one block lists its terms anyway.
      const bool free = upward[node].block_count() == 1 && density < 1;
      if (density <= tuning_.max_sparse_density || (free && tuning_.max_sparse_density > 0)) {
        by_density.emplace_back(density, node);
      }
    }
    std::ranges::sort(by_density);
    for (const auto& [density, node] : by_density) {
      double needed = 0;
      for (int side = 0; side < tree_.Sides(node); ++side) {
        needed += sizeof(uint32_t) * upward[node].width() * live.in_node(node) +
                  sizeof(Program::Row) * live.in_edge(tree_.EdgeAt(node, side));
      }
      sparse_[node] = needed <= bytes && live.in_node(node) <= kMaxTableEntries;
      if (sparse_[node]) bytes -= needed;
    }
  }

  // An edge's tables hold only its live entries, unless a dense node or evidence indexes them.
  void SizeTables(const LiveEntries& live) {
    std::vector<bool> indifferent = sparse_;
    for (const std::vector<int>& leaves : tree_.linkage_leaves) {
      for (const int leaf : leaves) indifferent[leaf] = true;
    }
    packed_.resize(nodes_);
    for (int edge = 1; edge < nodes_; ++edge) {
      packed_[edge] = indifferent[edge] && sparse_[tree_.nodes[edge].parent];
    }
    for (const Schedule::Table& table : plan_.schedule.tables) {
      plan_.sizes.push_back(packed_[table.edge] ? live.in_edge(table.edge)
                                                : static_cast<uint32_t>(EdgeEntries(table.edge)));
    }
    uint32_t& ones = plan_.sizes[plan_.schedule.ones];
    for (const std::vector<int>& leaves : tree_.linkage_leaves) {
      if (leaves.size() == 1) continue;
      for (const int leaf : leaves) ones = std::max(ones, plan_.sizes[leaf]);
    }
  }

  void AddPrograms(const LiveEntries& live, std::span<Program> upward) {
    int count = 0;
    for (int node = 0; node < nodes_; ++node) {
      plan_.first_programs.push_back(count);
      if (!tree_.nodes[node].is_leaf) count += tree_.Sides(node);
    }
    std::vector<bool> used(count);
    for (const Schedule::Step& step : plan_.schedule.steps) {
      used[plan_.first_programs[step.node] + step.side] = true;
    }
    plan_.programs.resize(count);
    ForEachInnerNode([&](int node) { AddProgramsOf(node, live, std::move(upward[node]), used); });
  }

  void AddProgramsOf(int node, const LiveEntries& live, Program upward,
                     const std::vector<bool>& used) {
    std::vector<uint32_t> entries;
    if (sparse_[node]) {
      entries = live.List(node, upward, packed_);
      PackWeights(entries, upward.width() + 1, plan_.weights[node]);
    }
    for (int side = 0; side < tree_.Sides(node); ++side) {
      if (!used[plan_.first_programs[node] + side]) continue;
      Program& program = plan_.programs[plan_.first_programs[node] + side];
      if (sparse_[node]) {
        program = SparseProgram(entries, tree_.Sides(node), side,
                                plan_.sizes[tree_.EdgeAt(node, side)], WeightsOf(node));
      } else {
        program = side == 0 ? std::exchange(upward, {}) : Dense(node, side);
      }
    }
  }

  void AddLinks(const LiveEntries& live) {
    for (int index = 0; index < problem_.links.size(); ++index) {
      const auto& linkages = problem_.links[index].linkage_tree.cliques;
      Plan::Link& link = plan_.links.emplace_back();
      link.input_tables = tree_.linkage_leaves[index];
      for (int linkage = 0; linkage < link.input_tables.size(); ++linkage) {
        const int leaf = link.input_tables[linkage];
        link.layout.AddLinkage(problem_,
                               linkages.empty() ? JunctionTree::Clique() : linkages[linkage],
                               live.Positions(leaf, packed_[leaf]), plan_.sizes[leaf]);
      }
    }
  }

  // Returns the bytes that are left.
  double ChooseLanes(double budget_bytes, double stretched_bytes) {
    double shared_bytes = 0;
    for (const Program& program : plan_.programs) shared_bytes += program.bytes();
    for (const std::vector<double>& weights : plan_.weights) {
      shared_bytes += weights.size() * sizeof(double);
    }
    const double lane_bytes = sizeof(double) * (plan_.for_batches.entries + plan_.sizes.size());
    int& lanes = plan_.max_lanes = tuning_.max_lanes;
    const auto bytes = [&] { return shared_bytes + lanes * lane_bytes; };
    while (lanes > 1 && bytes() > (lanes > kLanesInCacheLine ? budget_bytes : stretched_bytes)) {
      lanes /= 2;
    }
    return stretched_bytes - bytes();
  }

  // Lanes save more than tiles, so these get only the bytes that are left.
  void AddTiles(const LiveEntries& live, double bytes) {
    std::vector<bool> chosen(plan_.programs.size());
    for (int node = 0; node < nodes_; ++node) {
      if (!sparse_[node]) continue;
      double table_entries = 0;
      for (int side = 0; side < tree_.Sides(node); ++side) {
        table_entries += live.in_edge(tree_.EdgeAt(node, side));
      }
      for (int side = 0; side < tree_.Sides(node); ++side) {
        const int index = plan_.first_programs[node] + side;
        const Program& program = plan_.programs[index];
        chosen[index] = MayGainFromTiles(program, table_entries, problem_.expected_cases) &&
                        kTileShareOfProgram * program.bytes() <= bytes;
        if (chosen[index]) bytes -= kTileShareOfProgram * program.bytes();
      }
    }
    ForEachInnerNode([&](int node) {
      for (int side = 0; side < tree_.Sides(node); ++side) {
        const int index = plan_.first_programs[node] + side;
        if (chosen[index]) plan_.programs[index].tiles = FindTiles(plan_.programs[index]);
      }
    });
  }

  const Problem& problem_;
  const Tuning& tuning_;
  const Domain domain_;
  const JoinTree tree_;
  const int nodes_;
  Plan plan_;
  std::vector<bool> sparse_;  // For each node.
  std::vector<bool> packed_;  // For each edge.
};

}  // namespace

absl::StatusOr<Plan> CompilePlan(const Problem& problem, double memory_limit_bytes,
                                 const Tuning& tuning) {
  const Domain domain(problem.state_counts);
  double entries = 0;
  size_t widest = 0;
  for (const JunctionTree::Clique& clique : problem.junction_tree.cliques) {
    entries += domain.Entries(clique.nodes);
    widest = std::max(widest, domain.Varying(clique.nodes).size());
  }
  if (widest > kMaxCliqueVariables) return TooLarge(entries * sizeof(double), memory_limit_bytes);
  const std::vector<VariableId> numbers = NumbersByReach(problem);
  const Problem renumbered = Renumber(problem, numbers);
  Compiler compiler(renumbered, numbers, tuning);
  SEPSET_RETURN_IF_ERROR(compiler.CheckMemory(memory_limit_bytes));
  const double budget = std::max(kBaseBudgetBytes, kBaseBytesPerVariable * domain.size()) +
                        kBudgetBytesPerEntry * entries;
  const double stretched = ThreadLimit::ShortOfMemory() ? budget : kBudgetStretch * budget;
  return std::move(compiler).Compile(std::min(memory_limit_bytes, budget),
                                     std::min(memory_limit_bytes, stretched));
}

}  // namespace sepset::inference
