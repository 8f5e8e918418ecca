#include "common/topology/yaml_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <yaml-cpp/emitter.h>

#include <string_view>

#include "common/base/text.h"

namespace sepset {

// Quotes what a reader could take for a number, a truth value or syntax.
std::string YamlScalar(const std::string& text) {
  bool plain = !text.empty() && (absl::ascii_isalpha(text[0]) || text[0] == '_');
  for (const char c : text) {
    plain &= absl::ascii_isalnum(c) || std::string_view("_-./").find(c) != std::string_view::npos;
  }
  for (const char* word : {"true", "false", "yes", "no", "on", "off", "null"}) {
    plain = plain && Fold(text) != word;
  }
  if (plain) return text;
  YAML::Emitter emitter;
  emitter << YAML::DoubleQuoted << text;
  return emitter.c_str();
}

std::string YamlList(const std::vector<std::string>& texts) {
  const auto add = [](std::string* out, const std::string& text) { *out += YamlScalar(text); };
  return "[" + absl::StrJoin(texts, ", ", add) + "]";
}

}  // namespace sepset
