#include "agent/base/options.h"

#include <absl/random/random.h>

#include <mutex>

namespace sepset {

uint64_t RandomNumber() {
  // A generator for each thread would be seeded anew for most calls, as each has a thread.
  static std::mutex mutex;
  static absl::BitGen random;
  const std::lock_guard lock(mutex);
  return absl::Uniform<uint64_t>(random);
}

}  // namespace sepset
