#include "common/cli/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace sepset {
namespace {

std::string NumberText(double number) {
  if (std::isfinite(number)) return fmt::format("{}", number);
  return JsonString(std::isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
}

// Json::dump would put no spaces in a line and write 1 as 1.0, unlike the answers to a batch, with
// which these values can share a line.
void AppendValue(const Json& value, std::string& out) {
  if (value.is_structured()) {
    out += value.is_object() ? '{' : '[';
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (item != value.begin()) out += ", ";
      if (value.is_object()) out += JsonString(item.key()) + ": ";
      AppendValue(*item, out);
    }
    out += value.is_object() ? '}' : ']';
  } else if (value.is_string()) {
    out += JsonString(value.get_ref<const std::string&>());
  } else if (value.is_number_float()) {
    out += NumberText(value.get<double>());
  } else if (value.is_binary()) {  // From JsonFixed.
    out.append(value.get_binary().begin(), value.get_binary().end());
  } else {
    out += value.dump();
  }
}

}  // namespace

std::string JsonLine(const Json& object, std::string_view more_members) {
  std::string line;
  AppendValue(object, line);
  line.insert(line.size() - 1, more_members);
  line += '\n';
  return line;
}

std::string JsonMembers(const Json& object) {
  std::string members;
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    members += ", " + JsonString(key) + ": ";
    AppendValue(value, members);
  }
  return members;
}

std::string JsonString(std::string_view text) {
  // Most names need no escape, and setting up the library's writer costs more than copying them.
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, plain)) return '"' + std::string(text) + '"';
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

void AddMember(Json& object, std::string_view key, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
}

Json JsonFixed(double number, int decimals) {
  if (!std::isfinite(number)) return number;
  // The library has no integer above 2^64 and no way to round, so the digits are kept as a binary
  // value, for which JSON text has no other use.
  const std::string digits = fmt::format("{:.{}f}", number, decimals);
  return Json::binary({digits.begin(), digits.end()});
}

Json JsonCount(double count) {
  return JsonFixed(std::min(count, std::numeric_limits<double>::max()), 0);
}

Json StringOrNull(std::string_view text) { return text.empty() ? Json() : Json(text); }

}  // namespace sepset
