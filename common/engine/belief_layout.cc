#include "common/engine/belief_layout.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>

#include "common/engine/wide.h"
#include "common/engine/zeros.h"

namespace sepset::inference {
namespace {

// Far beyond what real evidence gives, and small enough for a million such powers to be added.
constexpr int64_t kMaxPower = int64_t{1} << 40;
constexpr int64_t kLeastPlainExponent = std::numeric_limits<double>::min_exponent;

// The cases of a block that lie in one group of a belief.
struct Run {
  int lane;       // Of its first case.
  int count;      // Of its cases.
  size_t start;   // The index of its first case's value for the first listed entry.
  size_t stride;  // From one listed entry to the next.
};

template <typename Visit>
void ForEachRun(const Belief& belief, Block block, Visit visit) {
  for (int lane = 0; lane < block.count;) {
    const size_t listed = belief.values.size() / belief.cases;
    const int within = (block.first + lane) % kBeliefGroup;
    const int group_start = block.first + lane - within;
    const int width = std::min(kBeliefGroup, belief.cases - group_start);
    const int count = std::min(width - within, block.count - lane);
    visit(Run{lane, count, group_start * listed + within, static_cast<size_t>(width)});
    lane += count;
  }
}

// The usual count is a constant, which makes the copy a few instructions.
void CopyRun(const double* from, int count, double* to) {
  if (count == kBeliefGroup) {
    std::memcpy(to, from, kBeliefGroup * sizeof(double));
  } else {
    for (int i = 0; i < count; ++i) to[i] = from[i];
  }
}

// Counts the set bits before indices that never decrease.
class RankCounter {
 public:
  explicit RankCounter(std::span<const uint8_t> bits) : bits_(bits) {}

  size_t Before(size_t index) {
    for (; byte_ < index / 8; ++byte_) {
      if (bits_[byte_] != 0) count_ += std::popcount(bits_[byte_]);
    }
    if (index % 8 == 0) return count_;
    return count_ + std::popcount(bits_[byte_] & ((1U << index % 8) - 1));
  }

 private:
  std::span<const uint8_t> bits_;
  size_t byte_ = 0;
  size_t count_ = 0;
};

// Keeps the entries with the ranks `kept`, which ascend, out of `listed`.
template <typename T>
void KeepEntries(std::span<const uint32_t> kept, size_t listed, int cases, std::vector<T>& values) {
  if (values.empty()) return;
  size_t size = 0;
  for (int first = 0; first < cases; first += kBeliefGroup) {
    const size_t width = std::min(kBeliefGroup, cases - first);
    for (const uint32_t rank : kept) {
      std::memmove(&values[size], &values[first * listed + rank * width], width * sizeof(T));
      size += width;
    }
  }
  values.resize(size);
}

}  // namespace

void BeliefLayout::AddLinkage(const Problem& problem, const JunctionTree::Clique& linkage,
                              std::span<const uint32_t> positions) {
  const Domain domain(problem.state_counts);
  const Scope scope = domain.Varying(linkage.nodes);
  const std::array<std::span<const VariableId>, 2> tables = {scope, linkage.separator};
  const std::vector<uint32_t> offsets = domain.Offsets(linkage.nodes, tables, problem.belief_order);
  std::vector<int> group_of(domain.Entries(linkage.separator), -1);
  Linkage& added = linkages_.emplace_back();
  added.first_slot = slots();
  added.groups.resize(positions.size() - std::ranges::count(positions, LiveEntries::kDead));
  for (size_t at = 0; at < offsets.size(); at += 2, ++entry_count_) {
    const uint32_t position = positions[offsets[at]];
    if (position == LiveEntries::kDead) continue;
    int& group = group_of[offsets[at + 1]];
    if (group < 0) group = added.group_count++;
    added.groups[position] = group;
    added.positions.push_back(position);
    entries_.push_back(entry_count_);
  }
}

// The messages give no sizes, which may be private.
absl::Status BeliefLayout::Validate(int cases, const Belief& belief) const {
  if (cases < 0 || belief.cases != cases || belief.scales.size() != cases) {
    return InvalidArgument("the belief is not for the {} cases that were asked about", cases);
  }
  size_t listed = entry_count_;
  if (!belief.support.empty()) {
    if (belief.support.size() != (entry_count_ + 7) / 8 ||
        belief.support.back() >> ((entry_count_ - 1) % 8 + 1) != 0) {
      return InvalidArgument("the belief's support does not fit the link's linkages");
    }
    listed = RankCounter(belief.support).Before(entry_count_);
  }
  if (belief.values.size() != listed * cases ||
      (!belief.exponents.empty() && belief.exponents.size() != belief.values.size())) {
    return InvalidArgument("the belief has the wrong number of entries for the link's linkages");
  }
  const auto is_weight = [](double x) { return x >= 0 && x <= std::numeric_limits<double>::max(); };
  if (!std::ranges::all_of(belief.values, is_weight)) {
    return InvalidArgument("the belief has an entry that is negative or not finite");
  }
  const auto is_power = [](int64_t power) { return -kMaxPower <= power && power <= kMaxPower; };
  if (!std::ranges::all_of(belief.scales, is_power) ||
      !std::ranges::all_of(belief.exponents, is_power)) {
    return InvalidArgument("the belief has a power of two beyond plus or minus {}", kMaxPower);
  }
  return absl::OkStatus();
}

std::vector<int> BeliefLayout::Locate(const Belief& belief) const {
  std::vector<int> ranks(entries_.begin(), entries_.end());
  if (belief.support.empty()) return ranks;
  RankCounter counter(belief.support);
  for (int& rank : ranks) {
    rank = (belief.support[rank / 8] >> rank % 8 & 1) == 0 ? -1 : counter.Before(rank);
  }
  return ranks;
}

template <typename Number>
void BeliefLayout::Read(const Belief& belief, std::span<const int> ranks, int linkage, Block block,
                        Number* table) const {
  static constexpr std::array<double, kBeliefGroup> kZeros = {};
  const std::vector<uint32_t>& positions = linkages_[linkage].positions;
  ranks = ranks.subspan(linkages_[linkage].first_slot);
  if (block.count < block.lanes) std::fill_n(table, positions.size() * block.lanes, Number());
  ForEachRun(belief, block, [&](Run run) {
    for (size_t slot = 0; slot < positions.size(); ++slot) {
      const bool listed = ranks[slot] >= 0;
      const size_t at = listed ? run.start + ranks[slot] * run.stride : 0;
      const double* from = listed ? &belief.values[at] : kZeros.data();
      Number* to = table + size_t{positions[slot]} * block.lanes + run.lane;
      if constexpr (std::is_same_v<Number, double>) {
        CopyRun(from, run.count, to);
      } else {
        *to = Number(*from);
      }
      if (!listed || belief.exponents.empty()) continue;
      for (int i = 0; i < run.count; ++i) to[i] = Shift(to[i], belief.exponents[at + i]);
    }
  });
}

Belief BeliefLayout::Blank(int cases) const {
  return {.cases = cases,
          .values = std::vector<double>(slots() * cases),
          .scales = std::vector<int64_t>(cases)};
}

template <typename Number>
void BeliefLayout::Write(const Number* table, int linkage, Block block, Belief& belief) const {
  const std::vector<uint32_t>& positions = linkages_[linkage].positions;
  ForEachRun(belief, block, [&](Run run) {
    size_t at = run.start + linkages_[linkage].first_slot * run.stride;
    for (const uint32_t position : positions) {
      const Number* from = table + size_t{position} * block.lanes + run.lane;
      if constexpr (std::is_same_v<Number, double>) {
        CopyRun(from, run.count, &belief.values[at]);
      } else if (const int64_t exponent = Exponent(*from); exponent >= kLeastPlainExponent) {
        belief.values[at] = ToDouble(*from);
      } else {
        belief.exponents.resize(belief.values.size());
        belief.exponents[at] = exponent;
        belief.values[at] = ToDouble(Shift(*from, -exponent));
      }
      at += run.stride;
    }
  });
}

// Listing a slot that is zero in every case would tell the receiver that it need not be.
void BeliefLayout::Trim(Belief& belief) const {
  std::vector<uint8_t> used(slots());
  ForEachRun(belief, {.first = 0, .count = belief.cases}, [&](Run run) {
    for (size_t slot = 0; slot < used.size(); ++slot) {
      if (used[slot] != 0) continue;
      const double* values = &belief.values[run.start + slot * run.stride];
      used[slot] = std::any_of(values, values + run.count, [](double x) { return x != 0; });
    }
  });
  std::vector<uint32_t> kept;
  kept.reserve(slots());
  for (uint32_t slot = 0; slot < used.size(); ++slot) {
    if (used[slot] != 0) kept.push_back(slot);
  }
  if (kept.size() == entry_count_) return;
  belief.support.resize((entry_count_ + 7) / 8);
  for (const uint32_t slot : kept) belief.support[entries_[slot] / 8] |= 1 << entries_[slot] % 8;
  if (kept.size() == slots()) return;
  KeepEntries(kept, slots(), belief.cases, belief.values);
  KeepEntries(kept, slots(), belief.cases, belief.exponents);
}

template void BeliefLayout::Read(const Belief&, std::span<const int>, int, Block, double*) const;
template void BeliefLayout::Read(const Belief&, std::span<const int>, int, Block, Wide*) const;
template void BeliefLayout::Write(const double*, int, Block, Belief&) const;
template void BeliefLayout::Write(const Wide*, int, Block, Belief&) const;

}  // namespace sepset::inference
