// The part of Vocabulary that reads evidence as it is typed: "VAR=STATE", and likelihoods.
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "common/base/text.h"
#include "common/model/limits.h"
#include "common/model/vocabulary.h"

namespace sepset {
namespace {

// With its agent or weight, and padding. Trying every place to split a longer text is quadratic.
constexpr size_t kLongestSpelling = kMaxNameBytes + 512;

// Either side may hold '=', so this tries each. Of those that give a variable, the first that
// `parse` accepts wins, or else the last has the most telling error.
template <typename Result, typename Parse>
absl::StatusOr<Result> ParseAssignment(const Vocabulary& vocabulary, std::string_view text,
                                       std::string_view form, const Parse& parse) {
  const size_t first = text.find('=');
  if (first == std::string_view::npos)
    return InvalidArgument("{} is not of the form {}", Quoted(text), form);
  std::optional<absl::StatusOr<Result>> result;
  for (size_t at = first; at <= kLongestSpelling && !(result && result->ok());
       at = text.find('=', at + 1)) {
    const std::span<const VariableId> matches = vocabulary.Matches(text.substr(0, at));
    if (matches.size() == 1) result = parse(matches.front(), text.substr(at + 1));
  }
  if (result) return *std::move(result);
  if (first > kLongestSpelling) return NotFound("unknown variable {}", Quoted(text));
  return vocabulary.Find(text.substr(0, first)).status();
}

// "STATE:W,...", where a state may hold commas and colons.
absl::StatusOr<std::vector<double>> ParseNamedWeights(const Vocabulary& vocabulary,
                                                      VariableId variable, std::string_view text) {
  const Vocabulary::Entry& entry = vocabulary.entries()[variable];
  std::vector<std::optional<double>> given(entry.states.size());
  for (size_t end = 0; !text.empty();) {
    end = std::min(text.find(',', end + 1), text.size());
    const std::string_view item = text.substr(0, end);
    const size_t colon = item.rfind(':');
    const auto weight =
        colon == std::string_view::npos ? std::nullopt : ParseNumber(item.substr(colon + 1));
    if (!weight || vocabulary.MatchingStates(variable, item.substr(0, colon)).size() != 1) {
      if (end < std::min(text.size(), kLongestSpelling)) continue;
      SEPSET_RETURN_IF_ERROR(
          vocabulary.FindState(variable, text.substr(0, text.find(':'))).status());
      return InvalidArgument("the likelihood of {} needs STATE:WEIGHT, not {}", Quoted(entry.name),
                             Quoted(item));
    }
    SEPSET_ASSIGN_OR_RETURN(const int state, vocabulary.FindState(variable, item.substr(0, colon)));
    if (std::exchange(given[state], weight)) {
      return InvalidArgument("the likelihood of {} gives {} twice", Quoted(entry.name),
                             Quoted(entry.states[state]));
    }
    text.remove_prefix(std::min(end + 1, text.size()));
    end = 0;
  }
  std::vector<double> weights;
  for (const std::optional<double>& weight : given) {
    if (!weight) {
      return InvalidArgument("the likelihood of {} gives no weight to {}", Quoted(entry.name),
                             Quoted(entry.states[weights.size()]));
    }
    weights.push_back(*weight);
  }
  return weights;
}

absl::StatusOr<std::vector<double>> ParseWeights(const Vocabulary::Entry& entry,
                                                 const std::string& text) {
  std::vector<double> weights;
  for (const absl::string_view piece : absl::StrSplit(text, ',')) {
    const std::string item(piece);
    const std::optional<double> weight = ParseNumber(item);
    if (!weight) {
      return InvalidArgument("the likelihood of {} has {}, which is not a number",
                             Quoted(entry.name), Quoted(item));
    }
    weights.push_back(*weight);
  }
  if (weights.size() == entry.states.size()) return weights;
  return InvalidArgument("the likelihood of {} has {} weights for {} states ({})",
                         Quoted(entry.name), weights.size(), entry.states.size(),
                         absl::StrJoin(entry.states, ", "));
}

}  // namespace

absl::StatusOr<Finding> Vocabulary::ParseFinding(std::string_view text) const {
  return ParseAssignment<Finding>(
      *this, text, "VAR=STATE",
      [&](VariableId variable, std::string_view value) -> absl::StatusOr<Finding> {
        SEPSET_ASSIGN_OR_RETURN(const int state, FindState(variable, value));
        return Finding{variable, state};
      });
}

absl::StatusOr<Likelihood> Vocabulary::ParseLikelihood(std::string_view text) const {
  return ParseAssignment<Likelihood>(
      *this, text, "VAR=W1,W2,... or VAR=STATE:W,...",
      [&](VariableId variable, std::string_view value) -> absl::StatusOr<Likelihood> {
        const Entry& entry = entries()[variable];
        SEPSET_ASSIGN_OR_RETURN(std::vector<double> weights,
                                value.find(':') == std::string_view::npos
                                    ? ParseWeights(entry, std::string(value))
                                    : ParseNamedWeights(*this, variable, value));
        for (const double weight : weights) {
          if (weight >= 0 && std::isfinite(weight)) continue;
          return InvalidArgument("the likelihood of {} has {}; weights are finite and not negative",
                                 Quoted(entry.name), weight);
        }
        return Likelihood{variable, std::move(weights)};
      });
}

}  // namespace sepset
