// The coordinator's part in sensor interpretation. The agents need no leader, so it only tells each
// its place, and can wait for their messages to die down.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "coordinator/fleet/communicate.h"
#include "coordinator/fleet/compile.h"

namespace sepset {

// Adds each agent's events, filters and send policy to its configuration.
absl::Status AddSensing(const Topology& system, std::vector<v1::ConfigureRequest>& configurations);

// Has every agent send what is pending, until nothing is. For the live readings, batch 0, it also
// stops once all that was known at the start has had time to spread.
absl::StatusOr<EvidenceTrouble> Settle(const Fleet& fleet, Transport& transport,
                                       const RootedTree& tree, uint64_t batch);

// Stands in for a transport, and does not wait again for an agent that it has failed to reach.
class SkipUnreachable : public Transport {
 public:
  explicit SkipUnreachable(Transport& transport) : transport_(transport) {}

  // Not thread-safe.
  void CallAll(std::span<Call> calls, absl::Time deadline) override;
  // Why each of those agents is absent.
  const std::map<std::string, absl::Status, std::less<>>& absent() const { return absent_; }

 private:
  Transport& transport_;
  std::map<std::string, absl::Status, std::less<>> absent_;
};

}  // namespace sepset
