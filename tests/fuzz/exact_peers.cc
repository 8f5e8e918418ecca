// The Peer messages of verification, triangulation, communication and explanation.

#include "tests/agent/random_systems.h"
#include "tests/fuzz/faulty_peers.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  sepset::fuzz::RunWithFaults({data, size}, [](std::mt19937& random) {
    return random() % 4 == 0 ? sepset::testing::RandomBareGraphs(3, 14, random)
                             : sepset::testing::RandomSectionedNetwork(3, 10, random).vendors;
  });
  return 0;
}
