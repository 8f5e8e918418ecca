// Seeded systems on random hypertrees. Variable i is named "v<i>", and its state j "s<j>".
#pragma once

#include <random>
#include <string>

#include "tests/agent/simulation.h"
#include "tests/support/enumeration.h"

namespace sepset::testing {

inline int IndexIn(const std::string& name) { return std::stoi(name.substr(1)); }

Enumeration JointOf(const Model& whole);

// Neighbours need not agree on the edges within their d-sepset.
Vendors RandomBareGraphs(int agents, int nodes, std::mt19937& random);

struct SectionedNetwork {
  Model whole;
  Vendors vendors;
};

// Some tables have zeros. Each copy of a variable has a state order of its own, and either a
// placeholder or the real table again.
SectionedNetwork RandomSectionedNetwork(int agents, int variables, std::mt19937& random);

// Binary subnets that are each acyclic, but whose union need not be, nor meet the d-sepset
// condition. Only one holder gives a variable parents, unless `scattered_parents` is set.
Vendors RandomUncoordinatedSubnets(int agents, int variables, bool scattered_parents,
                                   std::mt19937& random);

}  // namespace sepset::testing
