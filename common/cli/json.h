// JSON output. A command builds a `Json` value and prints it with JsonLine. Only the answers to a
// batch are written by hand, for speed; they use JsonString and the same spacing.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace sepset {

// Keeps an object's keys in the order in which they were added.
using Json = nlohmann::ordered_json;

// The object on one line, with a space after each comma and colon. Bytes that are not UTF-8 become
// U+FFFD. JSON has no NaN or infinity, so those become the strings that Protocol Buffers use.
// `more_members`, from JsonMembers, follow the object's own, of which there must then be some.
std::string JsonLine(const Json& object, std::string_view more_members = "");

// The object's members, each with ", " before it, to go at the end of another object.
std::string JsonMembers(const Json& object);

// The text as a JSON string, with its quotes.
std::string JsonString(std::string_view text);

// Adds a member whose key the object does not have yet. `object[key]` would search all the earlier
// keys, which takes quadratic time for an object with a key for each agent or variable.
void AddMember(Json& object, std::string_view key, Json value);

// A number that is written with exactly this many decimals, and never with an exponent.
Json JsonFixed(double number, int decimals);

// A whole number of any size. One that has overflowed to infinity becomes the largest double.
Json JsonCount(double count);

// The text, or null if it is empty.
Json StringOrNull(std::string_view text);

}  // namespace sepset
