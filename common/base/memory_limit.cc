#include "common/base/memory_limit.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_split.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

namespace sepset {
namespace {

namespace fs = std::filesystem;

constexpr double kNoMemoryLimit = std::numeric_limits<double>::infinity();

// Without a limit the file says "max", or is missing.
double LimitInFile(const fs::path& file) {
  double limit = 0;
  return std::ifstream(file) >> limit ? limit : kNoMemoryLimit;
}

// The limits of a control group's ancestors apply too, so this reads every folder from the mount
// down. That also covers a container, whose own group may be mounted at the top whatever its path.
double LeastLimitOnPath(fs::path folder, const fs::path& group, const char* file) {
  double limit = LimitInFile(folder / file);
  for (const fs::path& part : group.relative_path()) {
    folder /= part;
    limit = std::min(limit, LimitInFile(folder / file));
  }
  return limit;
}

double MeasureAvailableMemory() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  bytes = std::min(bytes, CgroupMemoryLimit("/proc/self/cgroup", "/sys/fs/cgroup"));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit; getrlimit(resource, &limit) == 0) {
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
    }
  }
  return bytes;
}

}  // namespace

double CgroupMemoryLimit(const fs::path& membership, const fs::path& mount) {
  double limit = kNoMemoryLimit;
  std::ifstream lines(membership);
  // ID:CONTROLLERS:PATH, where version 2 lists no controllers.
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    if (fields[1].empty()) {
      limit = std::min(limit, LeastLimitOnPath(mount, fields[2], "memory.max"));
    } else if (absl::c_linear_search(controllers, "memory")) {
      limit =
          std::min(limit, LeastLimitOnPath(mount / "memory", fields[2], "memory.limit_in_bytes"));
    }
  }
  return limit;
}

double AvailableMemoryBytes() {
  static const double bytes = MeasureAvailableMemory();
  return bytes;
}

}  // namespace sepset
