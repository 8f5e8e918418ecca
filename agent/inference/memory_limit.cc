#include "agent/inference/memory_limit.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace sepset {
namespace {

double Measure() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  // A container sees its own group at the top. Without a limit the file says "max".
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit; getrlimit(resource, &limit) == 0) {
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
    }
  }
  return bytes;
}

}  // namespace

double AvailableMemoryBytes() {
  static const double bytes = Measure();
  return bytes;
}

}  // namespace sepset
