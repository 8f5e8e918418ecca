#pragma once

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>

namespace sepset {

// Bounds the process's threads for as long as it lives.
class ThreadLimit {
 public:
  // 0 means every core.
  static int Resolve(int threads) {
    return threads > 0 ? threads : tbb::info::default_concurrency();
  }

  explicit ThreadLimit(int threads)
      : limit_(tbb::global_control::max_allowed_parallelism, Resolve(threads)) {}

 private:
  tbb::global_control limit_;
};

}  // namespace sepset
