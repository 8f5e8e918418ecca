#include "agent/base/dates.h"

#include <algorithm>

#include "common/rpc/timestamp.h"

namespace sepset {

google::protobuf::Timestamp DateOf(const Clock& clock, absl::Time steady) {
  // A neighbour may state any age, and clients cannot convert every date.
  return ToTimestamp(std::max(steady + clock.DateOffset(), absl::UnixEpoch()));
}

void WriteHeardAt(const Clock& clock, absl::Time steady, v1::StoredBelief* stored) {
  *stored->mutable_heard_at() = DateOf(clock, steady);
  stored->set_boot(clock.BootId());
  stored->set_heard_at_steady_nanoseconds(absl::ToUnixNanos(steady));
}

absl::Time ReadHeardAt(const Clock& clock, const v1::StoredBelief& stored) {
  const bool same_boot = !stored.boot().empty() && stored.boot() == clock.BootId();
  return std::min(same_boot ? absl::FromUnixNanos(stored.heard_at_steady_nanoseconds())
                            : FromTimestamp(stored.heard_at()) - clock.DateOffset(),
                  clock.Steady());
}

}  // namespace sepset
