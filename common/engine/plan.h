// All that the engine works out once for a problem, and only reads afterwards.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "common/base/status.h"
#include "common/engine/belief_layout.h"
#include "common/engine/engine.h"
#include "common/engine/memory_budget.h"
#include "common/engine/program.h"
#include "common/engine/schedule.h"

namespace sepset::inference {

struct Plan {
  struct Link {
    std::vector<int> input_tables;  // For each linkage.
    BeliefLayout layout;
  };

  std::shared_ptr<MemoryBudget> budget;
  MemoryBudget::Claim memory;  // For all that follows, which is freed first.

  Schedule schedule;
  std::vector<uint32_t> sizes;  // The entries of each table.
  Placement for_sessions;
  Placement for_batches;
  int max_lanes = 1;

  std::vector<int> evidence_tables;  // For each variable, with an entry for each state.
  std::vector<Link> links;

  std::vector<std::vector<double>> weights;  // For each node. The programs point into these.
  std::vector<Program> programs;             // For each side of each node.
  std::vector<int> first_programs;           // For each node.

  const Program& ProgramOf(const Schedule::Step& step) const {
    return programs[first_programs[step.node] + step.side];
  }
};

// Choices that change the speed of a plan, and not its answers.
struct Tuning {
  // A node with no more than this share of live entries lists them.
  double max_sparse_density = 0.6;
  int max_lanes = 16;
};

absl::StatusOr<Plan> CompilePlan(const Problem& problem,
                                 const std::shared_ptr<MemoryBudget>& budget,
                                 const Tuning& tuning = {});

// The engine that runs a plan.
std::unique_ptr<Engine> NewEngine(Plan plan);

}  // namespace sepset::inference
