// Phases, times and staleness, as both programs print them.
#pragma once

#include <string>

#include "sepset/v1/control.pb.h"

namespace sepset {

// Such as "ready".
std::string PhaseName(v1::Phase phase);

// Such as "2031-05-06 14:03:09.250", in the local time zone.
std::string LocalTime(const google::protobuf::Timestamp& time);
// In RFC 3339, with its quotes.
std::string JsonTime(const google::protobuf::Timestamp& time);

using StaleParts = google::protobuf::RepeatedPtrField<v1::Stale>;

// A sentence for each stale part.
std::string StaleText(const StaleParts& stale);
// An array.
std::string StaleJson(const StaleParts& stale);

}  // namespace sepset
