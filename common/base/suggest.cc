#include "common/base/suggest.h"

#include <algorithm>
#include <numeric>

#include "common/base/text.h"

namespace sepset {
namespace {

constexpr size_t kMaxListed = 12;
constexpr size_t kMaxComparedBytes = 200;

// The fewest insertions, deletions, replacements and swaps of neighbours that turn a into b.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min(std::min(previous[j], row[j - 1]) + 1,
                        previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1));
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string Suggest(std::string_view name, std::span<const std::string_view> choices) {
  const std::string wanted = Fold(name.substr(0, kMaxComparedBytes));
  // A choice at this distance or more has too little in common with the name to be suggested.
  size_t least = (wanted.size() + 1) / 3 + 1;
  std::string suggestion;
  for (const std::string_view choice : choices) {
    const std::string folded = Fold(choice.substr(0, kMaxComparedBytes));
    if (const size_t distance = EditDistance(wanted, folded); distance < least) {
      least = distance;
      suggestion = "; did you mean " + Quoted(choice) + "?";
    }
  }
  if (!suggestion.empty() || choices.size() > kMaxListed) return suggestion;
  for (const std::string_view choice : choices) {
    suggestion += (suggestion.empty() ? "; the choices are " : ", ") + Quoted(choice);
  }
  return suggestion;
}

}  // namespace sepset
