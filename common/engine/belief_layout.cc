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

// Passes on the usual count as a constant, which makes a copy a few instructions.
template <typename Function>
void WithCount(int count, Function function) {
  if (count == kBeliefGroup) return function(std::integral_constant<size_t, kBeliefGroup>());
  function(static_cast<size_t>(count));
}

// Large tables are in main memory, and visited out of order.
constexpr size_t kPrefetchSlots = 16;

void WriteWide(Wide number, size_t at, Belief& belief) {
  const int64_t exponent = Exponent(number);
  if (exponent < kLeastPlainExponent) {
    belief.exponents.resize(belief.values.size());
    belief.exponents[at] = exponent;
    number = Shift(number, -exponent);
  }
  belief.values[at] = ToDouble(number);
}

// Counts the set bits before indices that never decrease.
class RankCounter {
 public:
  explicit RankCounter(std::span<const uint8_t> bits) : bits_(bits) {}

  size_t Before(size_t index) {
    for (; byte_ < index / 8; ++byte_) count_ += kSetBits[bits_[byte_]];
    if (index % 8 == 0) return count_;
    return count_ + kSetBits[bits_[byte_] & ((1U << index % 8) - 1)];
  }

 private:
  // On the oldest x86-64, which this is compiled for, std::popcount is a call.
  static constexpr auto kSetBits = [] {
    std::array<uint8_t, 256> counts = {};
    for (unsigned byte = 0; byte < counts.size(); ++byte) counts[byte] = std::popcount(byte);
    return counts;
  }();

  std::span<const uint8_t> bits_;
  size_t byte_ = 0;
  size_t count_ = 0;
};

// Whether all are finite and not negative. A belief may have millions, so no branch depends on one.
bool AreWeights(std::span<const double> values) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  constexpr uint64_t kLeastExponent = uint64_t{1} << 52;
  uint64_t faults = 0;
  const auto check = [&](double value) {
    // Adding zero turns -0 into 0, and a full exponent carries into the sign.
    const auto bits = std::bit_cast<uint64_t>(value + 0.0);
    faults |= bits | (bits + kLeastExponent);
  };
  // A constant count lets the compiler use vectors.
  constexpr size_t kRun = 64;
  for (; values.size() >= kRun; values = values.subspan(kRun)) {
    for (size_t i = 0; i < kRun; ++i) check(values[i]);
  }
  std::ranges::for_each(values, check);
  return (faults & kSign) == 0;
}

// Keeps the entries with the ranks `kept`, which ascend, out of `listed`.
template <typename T>
void KeepEntries(std::span<const uint32_t> kept, size_t listed, int cases, std::vector<T>& values) {
  if (values.empty()) return;
  T* const data = values.data();
  size_t size = 0;
  for (int first = 0; first < cases; first += kBeliefGroup) {
    WithCount(std::min(kBeliefGroup, cases - first), [&](auto width) {
      for (const uint32_t rank : kept) {
        std::memmove(data + size, data + first * listed + rank * width, width * sizeof(T));
        size += width;
      }
    });
  }
  values.resize(size);
}

}  // namespace

void BeliefLayout::AddLinkage(const Problem& problem, const JunctionTree::Clique& linkage,
                              std::span<const uint32_t> positions, size_t table_size) {
  const Domain domain(problem.state_counts);
  const Scope scope = domain.Varying(linkage.nodes);
  const std::array<std::span<const VariableId>, 2> tables = {scope, linkage.separator};
  const std::vector<uint32_t> offsets = domain.Offsets(linkage.nodes, tables, problem.belief_order);
  std::vector<int> group_of(domain.Entries(linkage.separator), -1);
  Linkage& added = linkages_.emplace_back();
  added.first_slot = slots();
  added.groups.resize(table_size);
  for (size_t at = 0; at < offsets.size(); at += 2, ++entry_count_) {
    const uint32_t position = positions[offsets[at]];
    if (position == LiveEntries::kDead) continue;
    int& group = group_of[offsets[at + 1]];
    if (group < 0) group = added.group_count++;
    added.groups[position] = group;
    added.positions.push_back(position);
    entries_.push_back(entry_count_);
  }
  added.group_count = std::max(added.group_count, 1U);  // Dead entries are in the first.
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
  if (!AreWeights(belief.values)) {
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
  const std::span<const uint32_t> positions = linkages_[linkage].positions;
  ranks = ranks.subspan(linkages_[linkage].first_slot);
  if (block.count < block.lanes) {
    std::fill_n(table, linkages_[linkage].groups.size() * block.lanes, Number());
  }
  const double* const values = belief.values.data();
  const int64_t* const exponents = belief.exponents.empty() ? nullptr : belief.exponents.data();
  ForEachRun(belief, block, [=](Run run) {
    WithCount(run.count, [=](auto count) {
      const auto entry = [=](size_t slot) {
        return table + size_t{positions[slot]} * block.lanes + run.lane;
      };
      for (size_t slot = 0; slot < positions.size(); ++slot) {
        __builtin_prefetch(entry(std::min(slot + kPrefetchSlots, positions.size() - 1)), 1);
        const bool listed = ranks[slot] >= 0;
        const size_t at = listed ? run.start + ranks[slot] * run.stride : 0;
        const double* const from = (listed ? values : kZeros.data()) + at;
        Number* const to = entry(slot);
        if constexpr (std::is_same_v<Number, double>) {
          std::memcpy(to, from, count * sizeof(double));
        } else {
          for (size_t i = 0; i < count; ++i) to[i] = Number(from[i]);
        }
        if (exponents == nullptr || !listed) continue;
        for (size_t i = 0; i < count; ++i) to[i] = Shift(to[i], exponents[at + i]);
      }
    });
  });
}

Belief BeliefLayout::Blank(int cases) const {
  return {.cases = cases,
          .values = std::vector<double>(slots() * cases),
          .scales = std::vector<int64_t>(cases)};
}

template <typename Number>
void BeliefLayout::Write(const Number* table, int linkage, Block block, Belief& belief) const {
  const std::span<const uint32_t> positions = linkages_[linkage].positions;
  double* const values = belief.values.data();
  Belief* const whole = &belief;
  ForEachRun(belief, block, [&](Run run) {
    const size_t first = run.start + linkages_[linkage].first_slot * run.stride;
    WithCount(run.count, [=](auto count) {
      const auto entry = [=](size_t slot) {
        return table + size_t{positions[slot]} * block.lanes + run.lane;
      };
      for (size_t slot = 0, at = first; slot < positions.size(); ++slot, at += run.stride) {
        __builtin_prefetch(entry(std::min(slot + kPrefetchSlots, positions.size() - 1)));
        if constexpr (std::is_same_v<Number, double>) {
          std::memcpy(values + at, entry(slot), count * sizeof(double));
        } else {
          for (size_t i = 0; i < count; ++i) WriteWide(entry(slot)[i], at + i, *whole);
        }
      }
    });
  });
}

// Listing a slot that is zero in every case would tell the receiver that it need not be.
void BeliefLayout::Trim(Belief& belief) const {
  std::vector<uint8_t> used(slots());
  ForEachRun(belief, {.first = 0, .count = belief.cases}, [&](Run run) {
    const double* const first = belief.values.data() + run.start;
    WithCount(run.count, [=, used = std::span(used)](auto count) {
      for (size_t slot = 0; slot < used.size(); ++slot) {
        uint64_t bits = 0;
        for (size_t i = 0; i < count; ++i) {
          bits |= std::bit_cast<uint64_t>(first[slot * run.stride + i]);
        }
        used[slot] |= bits << 1 == 0 ? 0 : 1;  // The sign does not count.
      }
    });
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
