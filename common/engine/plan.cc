#include "common/engine/plan.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "common/base/threads.h"
#include "common/engine/footprint.h"
#include "common/engine/join_tree.h"
#include "common/engine/tiles.h"
#include "common/engine/variable_order.h"
#include "common/engine/wide.h"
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
// The most that a listed entry takes, in the programs of all its node's sides and while they are
// made.
constexpr double kMaxBytesPerListedEntry = 200;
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

  // From the tree alone, with no entry left out.
  struct Estimate {
    double kept_bytes = 0;  // Of weights and beliefs.
    double session_bytes = 0;
    double product_entries = 0;  // Of all the nodes.
    bool addressable = true;

    double bytes() const { return kept_bytes + session_bytes; }
  };

  Estimate EstimateMemory() const {
    Estimate estimate;
    for (const Schedule::Table& table : plan_.schedule.tables) {
      estimate.session_bytes += sizeof(double) * EdgeEntries(table.edge);
    }
    for (int node = 0; node < nodes_; ++node) {
      const double weights = domain_.Entries(tree_.nodes[node].weight_scope);
      const double product = domain_.Entries(tree_.nodes[node].variables);
      estimate.kept_bytes += sizeof(double) * weights;
      estimate.product_entries += product;
      estimate.addressable &=
          std::max(weights, EdgeEntries(node)) <= kMaxTableEntries && product <= kMaxNodeEntries;
    }
    for (const std::vector<int>& leaves : tree_.linkage_leaves) {
      double belief = 0;
      for (const int leaf : leaves) belief += EdgeEntries(leaf);
      // Its layout, and a belief in each direction.
      estimate.kept_bytes += 4 * sizeof(double) * belief;
      estimate.addressable &= belief <= kMaxTableEntries;
    }
    return estimate;
  }

  // Of one case in wide numbers, with no entry left out. The tables must be addressable.
  double EstimateWideBytes() const {
    std::vector<uint32_t> sizes;
    sizes.reserve(plan_.schedule.tables.size());
    for (const Schedule::Table& table : plan_.schedule.tables) {
      sizes.push_back(static_cast<uint32_t>(EdgeEntries(table.edge)));
    }
    return sizeof(Wide) * Place(plan_.schedule, sizes, /*reuse_memory=*/true).entries;
  }

  // Lists of live entries and tiles get only `share` of what the budget would allow them. If a stop
  // is requested, the plan is incomplete and must not be used.
  Plan Compile(double budget_bytes, double stretched_bytes, double share) && {
    std::vector<Program> upward(nodes_);
    plan_.weights.resize(nodes_);
    ForEachInnerNode([&](int node) {
      plan_.weights[node] = FoldFactors(tree_.nodes[node]);
      upward[node] = Dense(node, 0);
    });
    if (stopped()) return {};
    const bool find_zeros = problem_.expected_cases >= kCasesToRepayZeros && share > 0;
    const LiveEntries live = find_zeros ? LiveEntries(domain_, tree_, upward, problem_.stop)
                                        : LiveEntries(domain_, tree_);
    if (stopped()) return {};
    sparse_.resize(nodes_);
    if (find_zeros) ChooseSparseNodes(live, upward, share * budget_bytes * kBudgetShareOfLists);
    SizeTables(live);
    AddPrograms(live, upward);
    if (stopped()) return {};
    AddLinks(live);
    plan_.for_sessions = Place(plan_.schedule, plan_.sizes, /*reuse_memory=*/false);
    plan_.for_batches = Place(plan_.schedule, plan_.sizes, /*reuse_memory=*/true);
    const double spare_bytes = ChooseLanes(budget_bytes, stretched_bytes);
    AddTiles(live, share * spare_bytes);
    return std::move(plan_);
  }

 private:
  bool stopped() const { return problem_.stop.stop_requested(); }

  // On several threads, if the tree is large enough to be worth starting them.
  template <typename Visit>
  void ForEachInnerNode(Visit visit) const {
    const auto if_inner = [&](int node) {
      if (!tree_.nodes[node].is_leaf && !stopped()) visit(node);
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

  // Lanes save more time than tiles do, so tiles get only the bytes that the lanes leave.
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

// Refuses what cannot fit before any weight is allocated.
absl::Status CheckEstimate(const Problem& problem, const Compiler& compiler,
                           const Compiler::Estimate& estimate, const MemoryBudget& budget) {
  const double limit = budget.limit_bytes();
  if (!estimate.addressable) return TooLarge(estimate.bytes(), limit);
  if (estimate.bytes() <= limit && estimate.kept_bytes <= budget.unkept_bytes()) {
    return absl::OkStatus();
  }
  SEPSET_RETURN_IF_ERROR(
      budget.Check({.kept = estimate.kept_bytes,
                    .reserved = problem.reserved_bytes,
                    .leased = std::max(estimate.session_bytes, compiler.EstimateWideBytes())}));
  return TooLarge(estimate.bytes(), limit);  // The margin is not for tables.
}

// Whatever else is in memory, one case in wide numbers must fit.
MemoryBudget::Needs NeedsOf(const Problem& problem, const Plan& plan) {
  return {.kept = PlanBytes(plan),
          .reserved = problem.reserved_bytes,
          .leased = WorkspaceBytes(plan, plan.for_batches, 1, sizeof(Wide))};
}

}  // namespace

absl::StatusOr<Plan> CompilePlan(const Problem& problem,
                                 const std::shared_ptr<MemoryBudget>& budget,
                                 const Tuning& tuning) {
  const double limit = budget->limit_bytes();
  const Domain domain(problem.state_counts);
  double entries = 0;
  size_t widest = 0;
  for (const JunctionTree::Clique& clique : problem.junction_tree.cliques) {
    entries += domain.Entries(clique.nodes);
    widest = std::max(widest, domain.Varying(clique.nodes).size());
  }
  if (widest > kMaxCliqueVariables) return TooLarge(entries * sizeof(double), limit);
  const std::vector<VariableId> numbers = NumbersByReach(problem);
  const Problem renumbered = Renumber(problem, numbers);
  std::optional<Compiler> compiler(std::in_place, renumbered, numbers, tuning);
  const Compiler::Estimate estimate = compiler->EstimateMemory();
  SEPSET_RETURN_IF_ERROR(CheckEstimate(problem, *compiler, estimate, *budget));

  const double room = std::min(limit, budget->unkept_bytes());
  const double wanted = std::max(kBaseBudgetBytes, kBaseBytesPerVariable * domain.size()) +
                        kBudgetBytesPerEntry * entries;
  const double stretched =
      std::min(room, ThreadLimit::ShortOfMemory() ? wanted : kBudgetStretch * wanted);

  // The budget never lets a reservation take the room that one lease needs. If compiling needs that
  // room too, it takes it as a lease.
  const double compiling =
      estimate.bytes() + std::min(stretched, kMaxBytesPerListedEntry * estimate.product_entries);
  MemoryBudget::Claim reservation = budget->Reserve(compiling);
  const bool needs_lease = !budget->Check({.reserved = compiling}).ok();
  CachePool pool(*budget);
  const CachePool::Lease lease =
      pool.Take(nullptr, [&](double rest) { return needs_lease ? rest : 0; });

  Plan plan = std::move(*compiler).Compile(std::min(room, wanted), stretched, /*share=*/1);
  for (const double share : {0.25, 0.0}) {
    if (problem.stop.stop_requested() || budget->Check(NeedsOf(problem, plan)).ok()) break;
    plan = {};
    plan = std::move(compiler.emplace(renumbered, numbers, tuning))
               .Compile(std::min(room, wanted), stretched, share);
  }
  if (problem.stop.stop_requested()) return absl::CancelledError("the compilation was cancelled");
  compiler.reset();
  plan.budget = budget;
  SEPSET_ASSIGN_OR_RETURN(plan.memory, budget->Admit(NeedsOf(problem, plan)));
  // The plan now counts as admitted. If it still counted as reserved when the lease ends, the next
  // lease would be given too little room.
  reservation.reset();
  return plan;
}

}  // namespace sepset::inference
