// Values for the YAML files that Sepset writes.
#pragma once

#include <string>
#include <vector>

namespace sepset {

// Reads back as the same text, in any reader of YAML.
std::string YamlScalar(const std::string& text);
std::string YamlList(const std::vector<std::string>& texts);

}  // namespace sepset
