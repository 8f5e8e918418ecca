// Drawings in the DOT language. Users' names appear only in labels, where they are escaped.
#pragma once

#include <string>

#include "common/topology/system.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// The agents, and a box for the d-sepset on each link.
std::string DrawHypertree(const Topology& system);

// The following need a description that was requested with `structure` set.

// Fill-ins are dashed, and shared nodes doubled.
std::string DrawMoralGraph(const v1::DescribeResponse& agent);
// Separators label the edges, and a larger table has a deeper colour.
std::string DrawJunctionTree(const v1::DescribeResponse& agent);
// A tree for each of the agent's links.
std::string DrawLinkageTrees(const v1::DescribeResponse& agent);

}  // namespace sepset
