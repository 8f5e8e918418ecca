#include "common/model/formats/uai_order.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.h"
#include "common/model/formats/network_builder.h"

namespace sepset::formats {
namespace {

// Whether a table changes when the first `reversed` variables of its scope are taken in the
// opposite order.
bool OrderMatters(std::span<const size_t> sizes, size_t reversed, std::span<const double> numbers) {
  size_t width = 1;
  for (const size_t size : sizes.subspan(reversed)) width *= size;
  for (size_t run = 0; run * width < numbers.size(); ++run) {
    size_t other = 0;
    for (size_t i = reversed, rest = run; i-- > 0; rest /= sizes[i]) {
      other = other * sizes[i] + rest % sizes[i];
    }
    if (!std::ranges::equal(numbers.subspan(run * width, width),
                            numbers.subspan(other * width, width))) {
      return true;
    }
  }
  return false;
}

// The furthest that the sum of a row is from 1.
double LargestRowError(std::span<const double> numbers, size_t states, bool child_slowest) {
  const size_t rows = numbers.size() / states;
  double largest = 0;
  for (size_t row = 0; row < rows; ++row) {
    double sum = 0;
    for (size_t state = 0; state < states; ++state) {
      sum += numbers[child_slowest ? state * rows + row : row * states + state];
    }
    largest = std::max(largest, std::abs(sum - 1));
  }
  return largest;
}

}  // namespace

// aGrUM writes the child's name in a comment after every scope.
void UaiOrderCheck::AddScope(std::string_view rest) {
  ++scopes_;
  const size_t next = rest.find_first_not_of(" \t");
  if (next == rest.npos || rest[next] != '#') all_scopes_commented_ = false;
}

void UaiOrderCheck::AddTable(size_t at, std::span<const size_t> sizes,
                             std::span<const double> numbers) {
  if (all_scopes_commented_ && !agrum_differs_at_ &&
      OrderMatters(sizes, sizes.size() - 1, numbers)) {
    agrum_differs_at_ = at;
  }
  if (pgmpy_error_ > kMaxRowError || !OrderMatters(sizes, sizes.size(), numbers)) return;
  if (!pgmpy_differs_at_) pgmpy_differs_at_ = at;
  format_error_ =
      std::max(format_error_, LargestRowError(numbers, sizes.back(), /*child_slowest=*/false));
  pgmpy_error_ =
      std::max(pgmpy_error_, LargestRowError(numbers, sizes.back(), /*child_slowest=*/true));
}

// Four lines of header, a line for each scope, the only blank line, and two lines for each table.
// There is no comment, and no line break at the end.
bool UaiOrderCheck::HasLayoutOfPgmpy() const {
  const std::string& text = source_.text;
  if (text.find('#') != text.npos || std::ranges::count(text, '\n') != 4 + 3 * scopes_) {
    return false;
  }
  size_t index = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (Trim({line.data(), line.size()}).empty() != (index++ == 4 + scopes_)) return false;
  }
  return true;
}

absl::Status UaiOrderCheck::Finish() const {
  if (!all_scopes_commented_ && pgmpy_differs_at_ && pgmpy_error_ <= kMaxRowError) {
    // pgmpy's own reader mixes up the parents in such a file, so converting it is no remedy.
    constexpr std::string_view kRemedy =
        "save the original network from pgmpy as BIF, with `model.save(\"model.bif\")`";
    constexpr double kRoundOff = 1e-12;
    // Rounded numbers can favour either order a little.
    if (format_error_ > std::min(4 * pgmpy_error_ + kRoundOff, kMaxRowError)) {
      return source_.Error(*pgmpy_differs_at_,
                           "the rows sum to 1 with the child changing slowest, as pgmpy writes "
                           "them, and not in the order of the UAI format; {}\n"
                           "if pgmpy did not write this file, make each row sum to 1",
                           kRemedy);
    }
    if (HasLayoutOfPgmpy()) {
      return source_.Error(*pgmpy_differs_at_,
                           "the file is laid out as by pgmpy, whose tables are not in the order of "
                           "the UAI format; {}\n"
                           "if pgmpy did not write this file, add a blank line at its end",
                           kRemedy);
    }
  }
  if (!agrum_differs_at_) return absl::OkStatus();
  return source_.Error(*agrum_differs_at_,
                       "every scope has a comment, as in a file by aGrUM, whose tables are not in "
                       "the order of the UAI format; convert it to BIF with "
                       "`pyagrum.saveBN(pyagrum.loadBN(\"model.uai\"), \"model.bif\")`\n"
                       "if aGrUM did not write this file, remove a comment from one of its scopes");
}

}  // namespace sepset::formats
