// Help with a misspelt name.
#pragma once

#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sepset {

// The end of a message about an unknown `name`: `; did you mean "x"?` where a choice is near, else
// `; the choices are "x", "y"` where they are few, else nothing. It reveals the choices, so never
// pass private names for a message that leaves the agent.
std::string Suggest(std::string_view name, std::span<const std::string_view> choices);

// The same for any container of strings.
template <typename Names>
std::string Suggest(std::string_view name, const Names& choices) {
  const std::vector<std::string_view> views(std::begin(choices), std::end(choices));
  return Suggest(name, std::span(views));
}

}  // namespace sepset
