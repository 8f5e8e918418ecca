#include "agent/base/options.h"
#include "common/base/mutex.h"

#include <absl/random/random.h>

namespace sepset {

uint64_t RandomNumber() {
  // Shared, because each call has a thread of its own and would have to seed a thread's generator.
  static struct {
    Mutex mutex;
    absl::BitGen bits ABSL_GUARDED_BY(mutex);
  } shared;
  const MutexLock lock(shared.mutex);
  return absl::Uniform<uint64_t>(shared.bits);
}

}  // namespace sepset
