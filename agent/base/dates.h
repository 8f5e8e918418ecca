// An agent keeps every moment as a steady time. These give it a date for people, and for the store.
#pragma once

#include <google/protobuf/timestamp.pb.h>

#include "common/base/clock.h"
#include "sepset/v1/stored.pb.h"

namespace sepset {

// By the clock as it is set now.
google::protobuf::Timestamp DateOf(const Clock& clock, absl::Time steady);

void WriteHeardAt(const Clock& clock, absl::Time steady, v1::StoredBelief* stored);
// Exact unless the machine has restarted since, in which case only the date is left to go by.
absl::Time ReadHeardAt(const Clock& clock, const v1::StoredBelief& stored);

}  // namespace sepset
