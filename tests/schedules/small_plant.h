// Three agents a - b - c that all hold one variable `x`, in either mode, for faults that are
// scripted.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "coordinator/fleet/communicate.h"
#include "tests/schedules/plant.h"

namespace sepset::testing {

enum class Mode { kExact, kSensing };

// Each agent also has a `sensor` on x, and a `secret` that bears on nothing. x has its prior at a.
Vendors SmallVendors(Mode mode);

class SmallPlant : public Plant {
 public:
  enum { kA, kB, kC };
  // P(x = yes) before any reading, and after one that is high.
  static constexpr double kPrior = 0.7;
  static constexpr double kAfterHigh = 0.7 * 0.8 / (0.7 * 0.8 + 0.3 * 0.1);

  explicit SmallPlant(const Vendors& vendors, const std::function<void(Machine&)>& adjust = {})
      : Plant(vendors, /*seed=*/1, adjust), system(vendors.system) {}

  // With a as the root.
  absl::Status Compile(const CompileOptions& options = {});
  absl::StatusOr<EvidenceTrouble> Communicate(bool explain = false);

  double Yes(int agent) { return Value(Query(agent)).marginals(0).probabilities(1); }
  std::vector<std::string> Stale(int agent);
  v1::DescribeResponse Describe(int agent);

  Topology system;
};

// Has compiled and communicated, with vendors that do not consent to `log_evidence`.
class InEitherMode : public ::testing::TestWithParam<Mode> {
 protected:
  enum { kA, kB, kC };

  void SetUp() override {
    ASSERT_OK(plant_.Compile());
    ASSERT_OK(plant_.Communicate());
    plant_.RunQuietly();
  }

  SmallPlant plant_{SmallVendors(GetParam()),
                    [](Plant::Machine& machine) { machine.policy.consent.log_evidence = false; }};
};

inline const auto kBothModes = ::testing::Values(Mode::kExact, Mode::kSensing);
inline std::string ModeName(const ::testing::TestParamInfo<Mode>& info) {
  return info.param == Mode::kExact ? "Exact" : "Sensing";
}

}  // namespace sepset::testing
