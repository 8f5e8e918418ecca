#include "common/engine/tables.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <type_traits>

#include "common/engine/allocator.h"
#include "common/engine/wide.h"

namespace sepset::inference {
namespace {

constexpr int kRangeFlags = FE_UNDERFLOW | FE_OVERFLOW;

// A step is shared among threads in parts of at least this many terms.
constexpr int64_t kTermsPerPart = 100'000;
constexpr int64_t kMaxParts = 16;

}  // namespace

bool TakeRangeError() {
  if (std::fetestexcept(kRangeFlags) == 0) return false;
  std::feclearexcept(kRangeFlags);
  return true;
}

template <typename Number>
Tables<Number>::Tables(const Plan& plan, const Placement& placement, int max_lanes)
    : plan_(plan),
      placement_(placement),
      arena_(static_cast<Number*>(AllocateTables(placement.entries * max_lanes * sizeof(Number))),
             &std::free) {}

template <typename Number>
void Tables<Number>::Reset(int lanes, Semiring semiring) {
  lanes_ = lanes;
  semiring_ = semiring;
  kernels_ = KernelsFor<Number>(lanes, semiring);
  scales_.resize(plan_.sizes.size() * lanes);
  times_.assign(plan_.sizes.size(), 0);
  out_of_range_.assign(plan_.sizes.size(), false);
  SetToOnes(plan_.schedule.ones);
  for (const int table : plan_.evidence_tables) SetToOnes(table);
  for (const Plan::Link& link : plan_.links) {
    for (const int table : link.input_tables) SetToOnes(table);
  }
}

template <typename Number>
void Tables<Number>::SetToOnes(int input) {
  std::fill_n(values(input), count(input), Number(1));
  std::fill_n(scales(input), lanes_, 0);
  MarkChanged(input);
}

template <typename Number>
bool Tables<Number>::Update(std::span<const int> steps, bool use_threads,
                            const std::stop_token& stop) {
  const bool is_batch = placement_.reuses_memory;
  for (const int index : steps) {
    const Schedule::Step& step = plan_.schedule.steps[index];
    const int64_t time = times_[step.output];
    bool stale = time == 0 || (is_batch && plan_.schedule.tables[step.output].transient);
    for (const int input : step.input_tables()) stale |= times_[input] > time;
    if (stale) {
      if (stop.stop_requested()) break;
      Run(step, use_threads);
      times_[step.output] = ++now_;
      ++steps_run_;
    }
    if (is_batch || !std::is_same_v<Number, double>) continue;
    if (stale) out_of_range_[step.output] = TakeRangeError();
    if (out_of_range_[step.output]) return false;
  }
  return true;
}

template <typename Number>
void Tables<Number>::Run(const Schedule::Step& step, bool use_threads) {
  const Program& program = plan_.ProgramOf(step);
  typename Kernels<Number>::Call call{.program = &program, .output = values(step.output)};
  std::array<const int64_t*, kMaxInputs> input_scales;
  for (int i = 0; i < step.input_count; ++i) {
    call.inputs[i] = values(step.inputs[i]);
    input_scales[i] = scales(step.inputs[i]);
  }
  std::array<Number, kMaxLanes> maxima;
  if (use_threads && program.terms_run() >= 2 * kTermsPerPart) {
    RunInParallel(call, maxima.data());
  } else {
    kernels_.Run(call, maxima.data());
  }
  int64_t* const scale = scales(step.output);
  if (kernels_.combine_scales(input_scales.data(), step.input_count, maxima.data(), scale)) {
    Normalise(step.output, maxima.data(), call.output, scale);
  }
}

// Each output is summed by one thread in the usual order, so the result is the same.
template <typename Number>
void Tables<Number>::RunInParallel(const typename Kernels<Number>::Call& whole,
                                   Number* maxima) const {
  struct Result {
    std::array<Number, kMaxLanes> maxima;
    bool range_error;
  };
  std::vector<Result> results(std::min(whole.program->terms_run() / kTermsPerPart, kMaxParts));
  bool range_error = TakeRangeError();
  // Isolated, so that this thread does not take up another evaluation while it waits.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(size_t{0}, results.size(), [&](size_t part) {
      auto call = whole;
      call.part = part;
      call.parts = results.size();
      TakeRangeError();
      kernels_.Run(call, results[part].maxima.data());
      results[part].range_error = TakeRangeError();
    });
  });
  TakeRangeError();
  std::fill_n(maxima, lanes_, Number());
  for (const Result& result : results) {
    range_error |= result.range_error;
    for (int lane = 0; lane < lanes_; ++lane) {
      maxima[lane] = std::max(maxima[lane], result.maxima[lane]);
    }
  }
  if (range_error) std::feraiseexcept(FE_UNDERFLOW);
}

template <typename Number>
void Tables<Number>::Normalise(int table, Number* maxima, Number* output, int64_t* scales) const {
  for (int lane = 0; lane < lanes_; ++lane) {
    const int64_t power = Exponent(maxima[lane]);
    scales[lane] += power;
    maxima[lane] = Shift(Number(1), power);
  }
  kernels_.divide(values(table), plan_.sizes[table], nullptr, maxima, output);
}

template class Tables<double>;
template class Tables<Wide>;

}  // namespace sepset::inference
