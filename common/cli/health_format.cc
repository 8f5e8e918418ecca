#include "common/cli/health_format.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/core.h>
#include <google/protobuf/util/time_util.h>

#include "common/base/text.h"
#include "common/rpc/timestamp.h"

namespace sepset {

std::string PhaseName(v1::Phase phase) {
  const std::string& name = v1::Phase_Name(phase);
  return absl::AsciiStrToLower(name.substr(name.find('_') + 1));
}

std::string LocalTime(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%E3S", FromTimestamp(time), absl::LocalTimeZone());
}

Json JsonTime(const google::protobuf::Timestamp& time) {
  return google::protobuf::util::TimeUtil::ToString(time);
}

std::string StaleText(const StaleParts& stale) {
  std::string text;
  for (const v1::Stale& part : stale) {
    if (part.ignores_evidence()) {
      text += fmt::format("STALE: {} ignores stored evidence that does not fit its model.\n",
                          Printable(part.agent()));
      continue;
    }
    text += fmt::format("STALE: {}, with any agents behind it, ", Printable(part.agent()));
    text += part.has_since()
                ? fmt::format("was last heard from at {}; later evidence is missing.\n",
                              LocalTime(part.since()))
                : "has not been heard from; its model and evidence are missing.\n";
  }
  return text;
}

Json StaleJson(const StaleParts& stale) {
  Json parts = Json::array();
  for (const v1::Stale& part : stale) {
    Json json = {{"agent", part.agent()},
                 {"since", part.has_since() ? JsonTime(part.since()) : Json()}};
    if (part.ignores_evidence()) json["ignores_evidence"] = true;
    parts.push_back(std::move(json));
  }
  return parts;
}

}  // namespace sepset
