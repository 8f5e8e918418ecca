#include "common/engine/evaluator.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <type_traits>
#include <utility>

#include "common/engine/footprint.h"

namespace sepset::inference {
namespace {

// A batch keeps its tables between its collect and its distribute. Beyond this many such batches,
// or this many bytes, a new batch takes the tables of the oldest.
constexpr double kMaxWaiting = 8;
constexpr double kMaxWaitingBytes = 64 << 20;

// After this many blocks an evaluation gives up its tables to any call that waits for memory, so
// that a long batch does not hold up every query. With fewer, refilling them would cost too much.
constexpr int kBlocksPerTurn = 8;

template <typename Number>
WorkspaceSizes::Size SizeOf(const Plan& plan, const Placement& placement, int lanes) {
  return {&placement, lanes, WorkspaceBytes(plan, placement, lanes, sizeof(Number))};
}

size_t MaxWaitingBatches(const Plan& plan) {
  const double bytes = sizeof(double) * plan.max_lanes * plan.for_batches.entries;
  return static_cast<size_t>(std::min(kMaxWaiting, kMaxWaitingBytes / (bytes + 1)));
}

// Whether the question is a batch's collect, whose upward messages the distribute will need.
bool IsCollect(const Question& question) {
  return question.semiring == Semiring::kSum && question.variables.empty() &&
         !question.log_probability;
}

}  // namespace

WorkspaceSizes WorkspaceSizes::ForBatches(const Plan& plan) {
  WorkspaceSizes sizes;
  for (int lanes = plan.max_lanes; lanes > 0; lanes /= 2) {
    sizes.narrow.push_back(SizeOf<double>(plan, plan.for_batches, lanes));
  }
  // Half as many lanes take the same memory.
  for (int lanes = std::max(1, plan.max_lanes / 2); lanes > 0; lanes /= 2) {
    sizes.wide.push_back(SizeOf<Wide>(plan, plan.for_batches, lanes));
  }
  return sizes;
}

// Short of memory, a session does as a batch does and keeps only its upward messages.
WorkspaceSizes WorkspaceSizes::ForSessions(const Plan& plan) {
  WorkspaceSizes sizes;
  for (const Placement* placement : {&plan.for_sessions, &plan.for_batches}) {
    sizes.narrow.push_back(SizeOf<double>(plan, *placement, 1));
    sizes.wide.push_back(SizeOf<Wide>(plan, *placement, 1));
  }
  return sizes;
}

Evaluator::Evaluator(const Plan& plan, const WorkspaceSizes& sizes)
    : plan_(plan),
      sizes_(sizes),
      for_batches_(sizes.narrow.front().placement->reuses_memory),
      narrow_(*plan.budget, MaxWaitingBatches(plan)),
      wide_(*plan.budget) {}

template <typename Number>
Evaluator::CaseRanges Evaluator::Run(CaseRanges ranges, Job& job, int64_t& steps_run) {
  constexpr bool kNarrow = std::is_same_v<Number, double>;
  const std::vector<WorkspaceSizes::Size>& sizes = kNarrow ? sizes_.narrow : sizes_.wide;
  const Cases* const cases = job.question.cases;
  const std::stop_token& stop = job.question.stop;
  CaseRanges failed;
  for (auto range = ranges.begin(); range != ranges.end() && !stop.stop_requested();) {
    auto size = sizes.begin();
    CachePool::Lease lease = (kNarrow ? narrow_ : wide_).Take(cases, [&](double room) {
      size = std::find_if(sizes.begin(), sizes.end() - 1,
                          [=](const WorkspaceSizes::Size& one) { return one.bytes <= room; });
      return size->bytes;
    });
    if (lease.tables() == nullptr) {
      lease.tables() = std::make_shared<Workspace<Number>>(plan_, *size->placement, size->lanes);
    }
    auto& workspace = *static_cast<Workspace<Number>*>(lease.tables().get());
    const int lanes = std::min<int>(size->lanes, std::bit_ceil<unsigned>(cases->size()));
    const int64_t steps_before = workspace.steps_run();
    for (int blocks = 0; range != ranges.end() && !stop.stop_requested(); ++blocks) {
      if (blocks >= kBlocksPerTurn && plan_.budget->awaited()) break;
      const Block block = {range->first, std::min(lanes, range->end - range->first), lanes};
      range->first += block.count;
      // The processor's flags do not say which lane raised them, so all run again.
      if (!workspace.Run(block, job)) failed.push_back({block.first, range->first});
      if (range->first == range->end) ++range;
    }
    steps_run += workspace.steps_run() - steps_before;
    // Few batches need wide tables, and the next agent in the process can use their memory.
    if (for_batches_ && !kNarrow) continue;
    const bool collected = for_batches_ && IsCollect(job.question) && cases->size() <= lanes;
    lease.Keep(collected ? cases : nullptr);
  }
  return failed;
}

Answer Evaluator::Evaluate(const Question& question, int64_t& steps_run) {
  const int cases = question.cases->size();
  Job job(plan_, question);
  job.use_threads = cases < kBeliefGroup;
  if (cases > 0) Run<Wide>(Run<double>({{0, cases}}, job, steps_run), job, steps_run);
  if (question.stop.stop_requested()) return {.stopped = true};
  return std::move(job).Finish(plan_);
}

}  // namespace sepset::inference
