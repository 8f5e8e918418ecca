// Variables of different agents that have one name and are not shared. They are separate variables,
// which only the owner of all the models can tell from a slip in the system file.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/topology/system.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// `agents` are in the order of the system.

// Fails if a uniform placeholder would count while a namesake with the same states has a real
// table, unless `owners` says that it should. Also fails if `owners` names no variable.
absl::Status CheckLocalPlaceholders(const Topology& system,
                                    std::span<const v1::DescribeResponse> agents);

// A sentence for each namesake that is more likely to be one variable: on a link, one that both
// ends have; in a sensor field, a hidden one.
std::vector<std::string> SuspectNamesakes(const Topology& system,
                                          std::span<const v1::DescribeResponse> agents);

}  // namespace sepset
