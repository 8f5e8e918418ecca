#include "common/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "common/base/text.h"

namespace sepset {
namespace {

constexpr absl::Duration kFirstDraw = absl::Milliseconds(400);
constexpr absl::Duration kRedraw = absl::Milliseconds(100);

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
    const MutexLock lock(mutex_);
    finishing_ = true;
  }
  finished_.NotifyOne();
  drawer_.join();
}

void Progress::Set(std::string_view text) {
  const MutexLock lock(mutex_);
  text_ = text;
}

void Progress::Clear() {
  const MutexLock lock(mutex_);
  text_.clear();
  if (visible_) std::fputs("\r\x1b[K", stderr);
  visible_ = false;
}

void Progress::Draw() {
  // Another thread blocks signals while it starts agents, and they must not be delivered to this
  // one in the meantime.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);

  const absl::Time start = SteadyNow();
  absl::Time next_draw = start + kFirstDraw;
  const MutexLock lock(mutex_);
  while (!finishing_) {
    if (finished_.WaitUntil(mutex_, next_draw)) continue;
    next_draw = SteadyNow() + kRedraw;
    if (text_.empty()) continue;
    const double seconds = absl::ToDoubleSeconds(SteadyNow() - start);
    // Wrapping is off for the line, so that one too long for the terminal can still be cleared.
    std::fputs(
        fmt::format("\r\x1b[K\x1b[?7l{} ({:.0f} s)\x1b[?7h", Printable(text_), seconds).c_str(),
        stderr);
    visible_ = true;
  }
}

}  // namespace sepset
