// Finds the small matrix products within a sparse step.
#pragma once

#include <memory>

#include "common/engine/program.h"

namespace sepset::inference {

// Whether a program of one block, whose tables have `table_entries` in all, has two inputs, no
// weights, and enough terms to repay a search for tiles within `expected_cases`.
bool MayGainFromTiles(const Program& program, double table_entries, double expected_cases);

// For such a program. Null if too few of its rows share operands. Each output's terms keep their
// order.
std::unique_ptr<TileProgram> FindTiles(const Program& program);

}  // namespace sepset::inference
