// BIF, NET, UAI and bare graphs. Each reader gets the same bytes; the wrong ones give up at once.

#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  for (const char* name : {"model.bif", "model.net", "model.uai", "model.graph"}) {
    sepset::fuzz::CheckModelFile(name, {data, size});
  }
  return 0;
}
