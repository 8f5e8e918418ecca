#include "common/cli/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

namespace sepset {

std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string JsonCount(double count) {
  return fmt::format("{:.0f}", std::min(count, std::numeric_limits<double>::max()));
}

}  // namespace sepset
