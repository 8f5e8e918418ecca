// What `--threads`, and `threads` in an agent's config, mean.
#pragma once

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

namespace sepset {

// Bounds the process's threads for as long as it lives.
class ThreadLimit {
 public:
  // 0 means every core.
  explicit ThreadLimit(int threads) : limit_(kParallelism, Resolve(threads)) {}

  static int Resolve(int threads) {
    return threads > 0 ? threads : tbb::info::default_concurrency();
  }
  // Whoever asks for one thread, of the process or of one call, is taken to be short of memory too.
  static bool ShortOfMemory() {
    return tbb::global_control::active_value(kParallelism) == 1 ||
           tbb::this_task_arena::max_concurrency() == 1;
  }

 private:
  static constexpr auto kParallelism = tbb::global_control::max_allowed_parallelism;

  tbb::global_control limit_;
};

}  // namespace sepset
