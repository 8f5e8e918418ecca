// What a vendor allows its agent to reveal.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/model/model.h"
#include "common/topology/system.h"

namespace sepset {

struct Policy {
  // Each of these reveals more than the default.
  struct Consent {
    bool published_method = false;
    bool owner_overrides = false;  // `owners:` may set aside a table of this agent's.
    bool batches = false;          // Beliefs about hypothetical cases may be sent.
    bool log_evidence = false;     // Messages may tell how probable the evidence is.
  };

  // For each neighbour, the variables that may be shared with it.
  std::map<std::string, std::vector<std::string>, std::less<>> shared;
  Consent consent;
  // The variables that may be the events of sensor interpretation. With none, it is refused.
  std::vector<std::string> events;
};

// The policy of each of the system's agents, in order, where whoever runs the system owns them all.
std::vector<Policy> LocalPolicies(const Topology& system);

// Fails if the policy shares a variable that the model lacks. For the owner's eyes only.
absl::Status CheckPolicy(const Policy& policy, const Model& model);

}  // namespace sepset
