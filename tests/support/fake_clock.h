// One machine's clocks, driven by a time that only the test moves.
#pragma once

#include <string>

#include "common/base/clock.h"

namespace sepset::testing {

class FakeClock : public Clock {
 public:
  // `now` is the true date, and must outlive the clock. The machine started `uptime` ago.
  explicit FakeClock(const absl::Time* now, absl::Duration uptime = absl::Hours(1))
      : now_(now), booted_(*now - uptime) {}

  absl::Time Steady() const override { return absl::UnixEpoch() + (*now_ - booted_); }
  absl::Duration DateOffset() const override { return booted_ - absl::UnixEpoch() + error_; }
  std::string BootId() const override { return std::to_string(boots_); }

  // How far the machine's date is ahead of the true one.
  absl::Duration error() const { return error_; }
  void set_error(absl::Duration error) { error_ = error; }
  void Reboot() {
    booted_ = *now_;
    ++boots_;
  }

 private:
  const absl::Time* now_;
  absl::Time booted_;
  absl::Duration error_;
  int boots_ = 0;
};

}  // namespace sepset::testing
