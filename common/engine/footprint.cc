#include "common/engine/footprint.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "common/engine/allocator.h"

namespace sepset::inference {
namespace {

// What malloc adds to a block, on average. A plan of many small nodes has very many blocks.
constexpr double kBytesPerBlock = 16;

template <typename T>
double BytesOf(const std::vector<T>& values) {
  return values.empty() ? 0 : kBytesPerBlock + sizeof(T) * values.size();
}

}  // namespace

double PlanBytes(const Plan& plan) {
  double bytes = BytesOf(plan.schedule.steps) + BytesOf(plan.schedule.tables) +
                 BytesOf(plan.sizes) + BytesOf(plan.for_sessions.offsets) +
                 BytesOf(plan.for_batches.offsets) + BytesOf(plan.weights);
  for (const std::vector<double>& weights : plan.weights) bytes += BytesOf(weights);
  for (const Program& program : plan.programs) {
    bytes += program.bytes() + (program.rows.empty() ? 0 : 3 * kBytesPerBlock);
    if (program.tiles) bytes += BytesOf(program.tiles->tiles) + BytesOf(program.tiles->offsets);
  }
  for (const Plan::Link& link : plan.links) {
    bytes += (sizeof(uint32_t) + 2 * sizeof(double)) * link.layout.slots();
    for (int index = 0; index < link.input_tables.size(); ++index) {
      const BeliefLayout::Linkage& linkage = link.layout.linkage(index);
      bytes += BytesOf(linkage.positions) + BytesOf(linkage.groups);
    }
  }
  return bytes;
}

double WorkspaceBytes(const Plan& plan, const Placement& placement, int lanes,
                      size_t number_bytes) {
  double staged = 0;
  for (const int table : plan.evidence_tables) staged += plan.sizes[table];
  double ranks = 0;
  double quotients = 0;
  double totals = 0;
  for (const Plan::Link& link : plan.links) {
    ranks += link.layout.slots();
    for (int index = 0; index < link.input_tables.size(); ++index) {
      quotients = std::max<double>(quotients, plan.sizes[link.input_tables[index]]);
      totals = std::max<double>(totals, link.layout.linkage(index).group_count);
    }
  }
  // Each table has a time, and in each lane a scale and the entry that an explanation chose.
  const size_t table_bytes = sizeof(int64_t) + lanes * (sizeof(int64_t) + sizeof(uint32_t));
  const size_t variable_bytes = sizeof(int64_t) + 2 * sizeof(VariableId);
  return AllocatedBytes(placement.entries * lanes * number_bytes) +
         (staged + quotients + totals) * lanes * number_bytes + ranks * sizeof(int) +
         plan.sizes.size() * table_bytes + plan.evidence_tables.size() * variable_bytes;
}

}  // namespace sepset::inference
