// A status line for long work.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace sepset {

// Shows one line on standard error, if that is a terminal, once the line has been due for a moment.
// Thread-safe.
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

  std::mutex mutex_;
  std::condition_variable finished_;
  std::string text_;
  bool visible_ = false;
  bool finishing_ = false;
  std::thread drawer_;  // Runs only on a terminal.
};

}  // namespace sepset
