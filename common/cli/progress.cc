#include "common/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "common/base/text.h"

namespace sepset {
namespace {

constexpr std::chrono::milliseconds kFirstDraw(400);
constexpr std::chrono::milliseconds kRedraw(100);

}  // namespace

Progress::Progress() {
  const char* terminal = std::getenv("TERM");
  if (!isatty(STDERR_FILENO) || (terminal && std::string_view(terminal) == "dumb")) return;
  drawer_ = std::thread(&Progress::Draw, this);
}

Progress::~Progress() {
  if (!drawer_.joinable()) return;
  Clear();
  {
    const std::lock_guard lock(mutex_);
    finishing_ = true;
  }
  finished_.notify_one();
  drawer_.join();
}

void Progress::Set(std::string_view text) {
  const std::lock_guard lock(mutex_);
  text_ = text;
}

void Progress::Clear() {
  const std::lock_guard lock(mutex_);
  text_.clear();
  if (visible_) std::fputs("\r\x1b[K", stderr);
  visible_ = false;
}

void Progress::Draw() {
  // A thread that holds signals back while it starts agents must not have them land here.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);

  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  for (auto wait = kFirstDraw; !finished_.wait_for(lock, wait, [&] { return finishing_; });
       wait = kRedraw) {
    if (text_.empty()) continue;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    // Wrapping is off for the line, so that one too long for the terminal can still be cleared.
    std::fputs(
        fmt::format("\r\x1b[K\x1b[?7l{} ({:.0f} s)\x1b[?7h", Printable(text_), elapsed.count())
            .c_str(),
        stderr);
    visible_ = true;
  }
}

}  // namespace sepset
