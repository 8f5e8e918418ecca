// A status line for long work.
#pragma once

#include <string>
#include <string_view>
#include <thread>

#include "common/base/mutex.h"

namespace sepset {

// Shows one line on standard error, if that is a terminal. Work that ends within a moment shows
// nothing. Thread-safe.
class Progress {
 public:
  Progress();
  ~Progress();  // Clears the line.

  // Says what is happening now. Cheap enough to call for every case.
  void Set(std::string_view text);
  // Clears the line until the next Set. Call it before printing anything.
  void Clear();

 private:
  void Draw();

  Mutex mutex_;
  CondVar finished_;
  std::string text_ ABSL_GUARDED_BY(mutex_);
  bool visible_ ABSL_GUARDED_BY(mutex_) = false;
  bool finishing_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread drawer_;  // Runs only on a terminal.
};

}  // namespace sepset
