// The tables of one block of cases, and the steps that bring them up to date.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "common/engine/kernels.h"
#include "common/engine/plan.h"

namespace sepset::inference {

// Whether this thread's arithmetic has underflowed or overflowed since the last call.
bool TakeRangeError();

// Each table stands for its numbers times a power of two, its scale, which differs from lane to
// lane. A step runs only if one of its inputs has changed since it last did.
template <typename Number>
class Tables {
 public:
  Tables(const Plan& plan, const Placement& placement, int max_lanes);

  // Forgets every message, and sets every input to ones. It must be called before anything else.
  void Reset(int lanes, Semiring semiring);

  int lanes() const { return lanes_; }
  Semiring semiring() const { return semiring_; }
  const Kernels<Number>& kernels() const { return kernels_; }
  int64_t steps_run() const { return steps_run_; }

  Number* values(int table) const { return arena_.get() + placement_.offsets[table] * lanes_; }
  size_t count(int table) const { return size_t{plan_.sizes[table]} * lanes_; }
  int64_t* scales(int table) { return &scales_[size_t{1} * table * lanes_]; }

  void SetToOnes(int input);
  // To be called for an input that has been written to.
  void MarkChanged(int input) { times_[input] = ++now_; }

  // Runs those of `steps` that are out of date, until a stop is requested. A session's tables
  // return false at the first step that leaves the range of Number. A batch's always return true,
  // and the caller checks TakeRangeError once at the end.
  bool Update(std::span<const int> steps, bool use_threads, const std::stop_token& stop);

  // Divides a table so that its largest entry in each lane is in [1, 2), and adds the powers of two
  // to `scales`. `maxima` is overwritten.
  void Normalise(int table, Number* maxima, Number* output, int64_t* scales) const;

 private:
  void Run(const Schedule::Step& step, bool use_threads);
  void RunInParallel(const typename Kernels<Number>::Call& whole, Number* maxima) const;

  const Plan& plan_;
  const Placement& placement_;
  std::unique_ptr<Number[], decltype(&std::free)> arena_;
  int lanes_ = 0;
  Semiring semiring_ = Semiring::kSum;
  Kernels<Number> kernels_ = {};
  std::vector<int64_t> scales_;
  std::vector<int64_t> times_;      // When each table was last written, or 0.
  std::vector<bool> out_of_range_;  // Whether writing it left the range of Number.
  int64_t now_ = 0;
  int64_t steps_run_ = 0;
};

}  // namespace sepset::inference
