// Phases, times and staleness, as both programs print them.
#pragma once

#include <string>

#include "common/cli/json.h"
#include "sepset/v1/control.pb.h"

namespace sepset {

// Such as "ready".
std::string PhaseName(v1::Phase phase);

// Such as "2031-05-06 14:03:09.250", in the local time zone.
std::string LocalTime(const google::protobuf::Timestamp& time);
// A string in the form of RFC 3339.
Json JsonTime(const google::protobuf::Timestamp& time);

using StaleParts = google::protobuf::RepeatedPtrField<v1::Stale>;

// A sentence for each stale part.
std::string StaleText(const StaleParts& stale);
// An array with an object for each stale part.
Json StaleJson(const StaleParts& stale);

}  // namespace sepset
