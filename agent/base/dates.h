// An agent keeps every moment as a time on the steady clock. These functions turn such a time into
// a date, to show to people or to store, and back.
#pragma once

#include <google/protobuf/timestamp.pb.h>

#include "common/base/clock.h"
#include "sepset/v1/stored.pb.h"

namespace sepset {

// Uses the present offset between the steady clock and the date.
google::protobuf::Timestamp DateOf(const Clock& clock, absl::Time steady);

void WriteHeardAt(const Clock& clock, absl::Time steady, v1::StoredBelief* stored);
// Exact unless the machine has restarted since, in which case only the date is left to go by.
absl::Time ReadHeardAt(const Clock& clock, const v1::StoredBelief& stored);

}  // namespace sepset
