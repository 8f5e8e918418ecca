// The coordinator's part in a communication: it names the root, and no belief passes through it.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "coordinator/fleet/fleet.h"
#include "coordinator/fleet/rooted_tree.h"
#include "sepset/v1/control.pb.h"

namespace sepset {

// What the agents found wrong with the evidence, which only their owners can mend.
struct EvidenceTrouble {
  bool impossible = false;
  std::set<std::string> ignoring;  // The agents that leave out evidence which does not fit.

  void Add(const v1::CommunicateResponse& response);
};

// Runs a communication of the live evidence. Where agents are out of reach, each part of the
// hypertree that is still in one piece communicates by itself, and the error names them.
absl::StatusOr<EvidenceTrouble> CommunicateLive(const Fleet& fleet, const RootedTree& tree,
                                                bool explain);

// The same for a batch that every agent has loaded. All must take part.
absl::Status CommunicateBatch(const Fleet& fleet, const RootedTree& tree, uint64_t batch,
                              bool explain, const std::stop_token& stop = {});

}  // namespace sepset
