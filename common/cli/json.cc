#include "common/cli/json.h"

#include <nlohmann/json.hpp>

namespace sepset {

std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace sepset
