// Starts a system as daemons that store nothing, and prints the median latencies that a connected
// client sees, as JSON.
//
//   live_benchmark SYSTEM

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/cluster/daemon_fleet.h"
#include "coordinator/fleet/communicate.h"
#include "coordinator/fleet/compile.h"

namespace sepset {
namespace {

constexpr size_t kMaxSamples = 1000;
constexpr auto kMaxTime = std::chrono::seconds(1);

absl::StatusOr<double> MedianMilliseconds(const std::function<absl::Status()>& action) {
  std::vector<std::chrono::duration<double, std::milli>> samples;
  samples.reserve(kMaxSamples);
  for (const auto end = std::chrono::steady_clock::now() + kMaxTime;
       samples.size() < kMaxSamples && std::chrono::steady_clock::now() < end;) {
    const auto start = std::chrono::steady_clock::now();
    SEPSET_RETURN_IF_ERROR(action());
    samples.emplace_back(std::chrono::steady_clock::now() - start);
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2].count();
}

// One for each possible state of the first variable that has several.
std::vector<v1::ObserveRequest> Readings(const v1::QueryResponse& priors) {
  std::vector<v1::ObserveRequest> readings;
  for (const v1::Marginal& prior : priors.marginals()) {
    readings.clear();
    for (int state = 0; state < prior.states_size(); ++state) {
      if (prior.probabilities(state) == 0) continue;
      v1::Observation& observation = *readings.emplace_back().add_observations();
      observation.set_variable(prior.variable());
      observation.set_state(prior.states(state));
    }
    if (readings.size() > 1) break;
  }
  return readings;
}

absl::Status Measure(const std::string& file) {
  SEPSET_ASSIGN_OR_RETURN(Topology system, ReadSystem(file));
  SEPSET_ASSIGN_OR_RETURN(const RootedTree tree, RootHypertree(system));
  SEPSET_ASSIGN_OR_RETURN(const auto fleet, StartFleet(std::move(system), {.file = file}));
  if (fleet->owner() == nullptr) return InvalidArgument("the agents must be models");
  SEPSET_RETURN_IF_ERROR(CompileSystem(*fleet, tree, {}).status());
  const auto communicate = [&] {
    return CommunicateLive(*fleet, tree, /*explain=*/false).status();
  };
  const auto query_all = [&](int agent) {
    return fleet->CallOne<v1::QueryResponse>(*fleet->owner(), agent, v1::QueryRequest());
  };
  SEPSET_RETURN_IF_ERROR(communicate());

  const int farthest = tree.order.back();
  SEPSET_ASSIGN_OR_RETURN(const v1::QueryResponse priors, query_all(farthest));
  const std::vector<v1::ObserveRequest> readings = Readings(priors);
  size_t turn = 0;
  const auto observe = [&] {
    const v1::ObserveRequest& reading = readings[turn++ % readings.size()];
    return fleet->CallOne<v1::ObserveResponse>(*fleet->owner(), farthest, reading).status();
  };

  SEPSET_ASSIGN_OR_RETURN(const double whole, MedianMilliseconds([&]() -> absl::Status {
                            SEPSET_RETURN_IF_ERROR(observe());
                            SEPSET_RETURN_IF_ERROR(communicate());
                            return query_all(tree.root()).status();
                          }));
  SEPSET_ASSIGN_OR_RETURN(const double idle, MedianMilliseconds(communicate));
  SEPSET_ASSIGN_OR_RETURN(const double local, MedianMilliseconds([&]() -> absl::Status {
                            SEPSET_RETURN_IF_ERROR(observe());
                            return query_all(farthest).status();
                          }));
  fmt::print(R"({{"agents": {}, "observe, communicate, query, ms": {}, )"
             R"("observe, query, ms": {}, "communicate no change, ms": {}}})"
             "\n",
             fleet->size(), whole, local, idle);
  return absl::OkStatus();
}

}  // namespace
}  // namespace sepset

int main(int argc, char** argv) {
  const absl::Status status = argc == 2 ? sepset::Measure(argv[1])
                                        : sepset::InvalidArgument("usage: live_benchmark SYSTEM");
  if (!status.ok()) fmt::print(stderr, "{}\n", sepset::MessageOf(status));
  return status.ok() ? 0 : 1;
}
