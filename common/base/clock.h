// Steady time, which deadlines and ages are measured in, and the date, which is only shown.
#pragma once

#include <absl/time/time.h>

#include <string>

namespace sepset {

// The time since the machine started, counted from the Unix epoch. Setting the date does not move
// it, and it runs on while the machine is suspended. Every deadline is a time of this kind.
absl::Time SteadyNow();

// The machine's clocks, for which a test can substitute its own. Thread-safe.
class Clock {
 public:
  static const Clock& OfThisMachine();
  virtual ~Clock() = default;

  virtual absl::Time Steady() const = 0;
  // What to add to a steady time to get its date. It changes only when the date is set, so a
  // moment is shown as the same date each time.
  virtual absl::Duration DateOffset() const = 0;
  // Differs each time that the machine starts. Steady times are comparable only within one boot.
  virtual std::string BootId() const = 0;

  absl::Time Date() const { return Steady() + DateOffset(); }
};

}  // namespace sepset
