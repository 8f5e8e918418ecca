// Finds the small matrix products within a sparse step.
#pragma once

#include <memory>

#include "common/engine/program.h"

namespace sepset::inference {

// For a program of one block, whose tables have `table_entries` in all. Null unless it has two
// inputs and no weights, and enough of its rows share operands to repay the search within
// `expected_cases`. Each output's terms keep their order.
std::unique_ptr<TileProgram> FindTiles(const Program& program, double table_entries,
                                       double expected_cases);

}  // namespace sepset::inference
