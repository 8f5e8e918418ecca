// XMLBIF and XDSL.

#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  sepset::fuzz::CheckModelFile("model.xml", {data, size});
  return 0;
}
