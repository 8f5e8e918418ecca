// What `--threads`, and `threads` in an agent's config, mean.
#pragma once

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>

namespace sepset {

// Bounds the process's threads for as long as it lives.
class ThreadLimit {
 public:
  // 0 means every core.
  explicit ThreadLimit(int threads)
      : limit_(kParallelism, threads > 0 ? threads : tbb::info::default_concurrency()) {}

  static int Current() { return static_cast<int>(tbb::global_control::active_value(kParallelism)); }
  // Whoever asks for one thread is taken to be short of memory too.
  static bool ShortOfMemory() { return Current() == 1; }

 private:
  static constexpr auto kParallelism = tbb::global_control::max_allowed_parallelism;

  tbb::global_control limit_;
};

}  // namespace sepset
