#include "common/engine/tiles.h"

#include <absl/container/flat_hash_map.h>
#include <absl/types/span.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace sepset::inference {
namespace {

// Rough nanoseconds: to search, and what tiles then save in one case.
constexpr double kSearchPerTerm = 3;
constexpr double kSearchPerRow = 50;
constexpr double kSavingPerTerm = 0.03;
// With fewer terms a step's time goes into its set-up. With fewer for each entry it goes into
// fetching the tables, which tiles do in a worse order.
constexpr double kLeastTiledTerms = 256;
constexpr double kLeastTermsPerEntry = 2;
// Tiles must bring the two loads of a term down to this.
constexpr double kMaxLoadsPerTerm = 1.6;

// Many short lists of numbers, among which equal ones are of one kind.
class Lists {
 public:
  // Each list starts in `items` where the one before ends.
  Lists(std::vector<uint32_t> items, std::vector<uint32_t> ends)
      : items_(std::move(items)), ends_(std::move(ends)) {
    absl::flat_hash_map<absl::Span<const uint32_t>, uint32_t> known;
    kinds_.reserve(ends_.size());
    for (size_t index = 0; index < ends_.size(); ++index) {
      const auto [found, added] = known.try_emplace((*this)[index], known.size());
      kinds_.push_back(found->second);
      if (added) distinct_items_ += found->first.size();
    }
    kind_count_ = known.size();
  }

  absl::Span<const uint32_t> operator[](size_t index) const {
    const size_t begin = index == 0 ? 0 : ends_[index - 1];
    return {items_.data() + begin, ends_[index] - begin};
  }
  // Kinds are numbered as they first appear.
  uint32_t kind(size_t index) const { return kinds_[index]; }
  size_t kind_count() const { return kind_count_; }
  size_t distinct_items() const { return distinct_items_; }

 private:
  std::vector<uint32_t> items_;
  std::vector<uint32_t> ends_;
  std::vector<uint32_t> kinds_;
  size_t kind_count_ = 0;
  size_t distinct_items_ = 0;
};

// For each output, the entries of one input that it reads.
Lists OperandLists(const Program& program, int input) {
  std::vector<uint32_t> items(program.terms.size() / 2);
  for (size_t term = 0; term < items.size(); ++term) items[term] = program.terms[2 * term + input];
  std::vector<uint32_t> ends(program.rows.size());
  std::ranges::transform(program.rows, ends.begin(), &Program::Row::end);
  return {std::move(items), std::move(ends)};
}

// A strip is the outputs that read the same entries of the left input. Strips that also agree,
// output by output, on what they read of the right are stacked into tiles.
class Tiler {
 public:
  Tiler(const Program& program, const Lists& left, const Lists& right)
      : program_(program), left_(left), right_(right), by_strip_(program.rows.size()) {}

  TileProgram Tile() && {
    std::vector<uint32_t> ends(left_.kind_count() + 1);
    for (size_t row = 0; row < by_strip_.size(); ++row) ++ends[left_.kind(row) + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    ends.pop_back();
    const std::vector<uint32_t> starts = ends;
    std::vector<uint32_t> right_kinds(by_strip_.size());
    for (uint32_t row = 0; row < by_strip_.size(); ++row) {
      const uint32_t at = ends[left_.kind(row)]++;
      by_strip_[at] = row;
      right_kinds[at] = right_.kind(row);
    }

    // A stack is cut as soon as it is full, so the output is written nearly in order.
    const Lists strips(std::move(right_kinds), std::move(ends));
    std::vector<Stack> stacks(strips.kind_count());
    for (size_t strip = 0; strip < starts.size(); ++strip) {
      Stack& stack = stacks[strips.kind(strip)];
      stack.width = strips[strip].size();
      stack.starts[stack.height++] = starts[strip];
      if (stack.height == kTileRows) Cut(std::exchange(stack, {}));
    }
    for (const Stack& stack : stacks) Cut(stack);
    tiled_.offsets.shrink_to_fit();
    return std::move(tiled_);
  }

 private:
  struct Stack {
    std::array<uint32_t, kTileRows> starts;  // In `by_strip_`.
    size_t height = 0;
    size_t width = 0;
  };

  void Cut(const Stack& stack) {
    const size_t tiles = (stack.width + kTileColumns - 1) / kTileColumns;
    for (size_t tile = 0; tile < tiles; ++tile) {
      const size_t first = stack.width * tile / tiles;
      Add(stack, first, stack.width * (tile + 1) / tiles - first);
    }
  }

  void Add(const Stack& stack, size_t first, size_t columns) {
    const auto row_at = [&](size_t i, size_t j) { return by_strip_[stack.starts[i] + first + j]; };
    const size_t rows = stack.height;
    const size_t terms = left_[row_at(0, 0)].size();
    const size_t start = tiled_.offsets.size();
    tiled_.tiles.push_back({start, static_cast<uint32_t>(terms), static_cast<uint8_t>(rows),
                            static_cast<uint8_t>(columns)});
    tiled_.offsets.resize(start + rows * columns + terms * (rows + columns));
    uint32_t* next = &tiled_.offsets[start];
    for (size_t i = 0; i < rows; ++i) {
      for (size_t j = 0; j < columns; ++j) *next++ = program_.rows[row_at(i, j)].output;
    }
    for (size_t k = 0; k < rows + columns; ++k) {
      const auto list = k < rows ? left_[row_at(k, 0)] : right_[row_at(0, k - rows)];
      for (size_t term = 0; term < terms; ++term) next[term * (rows + columns) + k] = list[term];
    }
  }

  const Program& program_;
  const Lists& left_;
  const Lists& right_;
  std::vector<uint32_t> by_strip_;  // The program's rows.
  TileProgram tiled_;
};

}  // namespace

bool MayGainFromTiles(const Program& program, double table_entries, double expected_cases) {
  const auto terms = static_cast<double>(program.terms_run());
  return program.inputs == 2 && program.weights == nullptr &&
         terms >= std::max(kLeastTiledTerms, kLeastTermsPerEntry * table_entries) &&
         kSavingPerTerm * terms * expected_cases >=
             kSearchPerTerm * terms + kSearchPerRow * program.rows.size();
}

std::unique_ptr<TileProgram> FindTiles(const Program& program) {
  const std::array lists = {OperandLists(program, 0), OperandLists(program, 1)};
  // The input that is shared less is read once, and the other again for each stack.
  const int left = lists[0].distinct_items() < lists[1].distinct_items() ? 1 : 0;
  auto tiled = std::make_unique<TileProgram>(Tiler(program, lists[left], lists[1 - left]).Tile());
  tiled->left = left;
  const size_t loads = tiled->offsets.size() - program.rows.size();
  return loads <= kMaxLoadsPerTerm * program.terms_run() ? std::move(tiled) : nullptr;
}

}  // namespace sepset::inference
