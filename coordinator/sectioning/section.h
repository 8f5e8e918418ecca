// Sections one network into the subnets of a system.
#pragma once

#include <vector>

#include "common/model/model.h"
#include "common/topology/system.h"

namespace sepset {

struct Sectioning {
  Topology system;             // The agents are part1, part2, ..., with the models part1.bif, ...
  std::vector<Model> subnets;  // By agent.
};

// Cuts a small junction tree of the network. Each family then lies within one subnet, which meets
// the d-sepset condition, and no link forces a fill-in that this tree lacks, so the agents' own
// trees can be as small. Gives fewer agents if the tree has fewer cliques.
Sectioning SectionNetwork(const Model& network, int agents);

// The agent of the subnet with this index, from 0.
Topology::Agent PartAgent(int part);

}  // namespace sepset
