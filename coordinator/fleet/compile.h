// The coordinator's part in a compilation: it starts each step, and the agents do the work.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "coordinator/fleet/fleet.h"
#include "coordinator/fleet/rooted_tree.h"
#include "sepset/v1/control.pb.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

struct CompileOptions {
  // Short of kEngines, the compilation that the agents are using stays in use.
  enum class Goal { kVerified, kTrees, kEngines };

  Goal goal = Goal::kEngines;
  v1::Method method = v1::METHOD_MINIMAL;
  double expected_cases = 0;  // 0 means very many.
  std::function<void(std::string_view step)> on_step = [](std::string_view) {};
};

struct Compiled {
  int rounds = 0;
  bool bare_graphs = false;
};

// If an agent refuses, all stay on the compilation that they have in use.
absl::StatusOr<Compiled> CompileSystem(const Fleet& fleet, const RootedTree& tree,
                                       const CompileOptions& options);

// What each agent tells its owner. The fleet must be owned.
absl::StatusOr<std::vector<v1::DescribeResponse>> DescribeAgents(const Fleet& fleet,
                                                                 bool structure = false);

}  // namespace sepset
