// The Peer messages of sensor interpretation.

#include "tests/fuzz/faulty_peers.h"
#include "tests/fuzz/support.h"
#include "tests/sensing/sensor_field.h"

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  sepset::fuzz::RunWithFaults({data, size}, [](std::mt19937& random) {
    const int agents = 3 + random() % 2;
    const sepset::testing::Pairs links = sepset::testing::RandomLinks(agents, 4, random);
    return sepset::testing::RandomField(agents, links, random);
  });
  return 0;
}
