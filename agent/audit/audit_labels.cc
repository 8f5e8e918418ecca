#include "agent/audit/audit_labels.h"

#include <absl/functional/function_ref.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "common/engine/belief.h"
#include "sepset/v1/peer.pb.h"

namespace sepset {
namespace {

using google::protobuf::Message;

// The most numbers of one list that get labels. A prior may be recorded with a hundred thousand
// numbers.
constexpr int kMaxLabelled = 4096;
// Far more than any table on a link has. A layout that claims more is damaged.
constexpr uint64_t kMaxTableEntries = uint64_t{1} << 32;

// Visits a message and each one within it, with the prefix of its fields' paths.
void ForEachPart(const Message& message, const std::string& prefix,
                 absl::FunctionRef<void(const Message&, const std::string&)> visit) {
  visit(message, prefix);
  const google::protobuf::Reflection& access = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      ForEachPart(access.GetMessage(message, field), absl::StrCat(prefix, field->name(), "."),
                  visit);
      continue;
    }
    for (int i = 0; i < access.FieldSize(message, field); ++i) {
      ForEachPart(access.GetRepeatedMessage(message, field, i),
                  absl::StrCat(prefix, field->name(), "[", i, "]."), visit);
    }
  }
}

// The indices of the first `most` bits that are set.
std::vector<uint64_t> SetBits(std::string_view bits, size_t most) {
  std::vector<uint64_t> places;
  for (size_t byte = 0; byte < bits.size() && places.size() < most; ++byte) {
    if (bits[byte] == 0) continue;
    for (int bit = 0; bit < 8 && places.size() < most; ++bit) {
      if ((bits[byte] >> bit & 1) != 0) places.push_back(8 * byte + bit);
    }
  }
  return places;
}

// The index in a belief of each linkage's first entry, followed by the number of all the entries.
// Empty if the layout is damaged.
std::vector<uint64_t> LinkageStarts(const v1::LinkLayout& layout) {
  const auto exists = [&](uint32_t place) { return place < layout.variables_size(); };
  std::vector<uint64_t> starts = {0};
  for (const v1::LinkLayout::Linkage& linkage : layout.linkages()) {
    if (!std::ranges::all_of(linkage.variables(), exists) ||
        !std::ranges::all_of(linkage.separator(), exists)) {
      return {};
    }
    uint64_t entries = 1;
    for (const uint32_t place : linkage.variables()) {
      entries *= layout.variables(place).states_size();
      if (entries == 0 || entries > kMaxTableEntries) return {};
    }
    starts.push_back(starts.back() + entries);
  }
  return starts;
}

class Labeller {
 public:
  Labeller(const v1::AuditEntry& entry, const v1::LinkLayout& layout, std::vector<uint64_t> starts)
      : entry_(entry), layout_(layout), starts_(std::move(starts)) {}

  void AddBelief(const v1::Belief& belief, const std::string& prefix) {
    const std::string field = prefix + "values";
    const uint64_t sent = WholeLength(field, belief.values_size());
    if (belief.cases() <= 0 || sent % belief.cases() != 0) return;
    const uint64_t listed = sent / belief.cases();
    const std::optional<std::vector<uint64_t>> entries = ListedEntries(belief, prefix, listed);
    if (!entries) return;

    std::vector<LabelledTable> tables;
    tables.reserve(layout_.linkages_size());
    for (int linkage = 0; linkage < layout_.linkages_size(); ++linkage) {
      tables.push_back(EmptyTable(field, linkage, belief.cases()));
    }
    // Values come in groups of kBeliefGroup cases. Within a group they go entry by entry, and
    // within an entry case by case.
    for (int at = 0; at < belief.values_size(); ++at) {
      const uint64_t first_case = at / (listed * kBeliefGroup) * kBeliefGroup;
      const uint64_t width = std::min<uint64_t>(kBeliefGroup, belief.cases() - first_case);
      const uint64_t rank = (at - first_case * listed) / width;
      const int index = first_case + (at - first_case * listed) % width;
      if (rank >= entries->size()) return;
      const uint64_t entry = (*entries)[rank];
      const int linkage = std::ranges::upper_bound(starts_, entry) - starts_.begin() - 1;
      int64_t exponent = at < belief.exponents_size() ? belief.exponents(at) : 0;
      if (linkage == 0 && index < belief.scales_size()) exponent += belief.scales(index);
      tables[linkage].numbers.push_back(
          {index + 1, StatesAt(linkage, entry - starts_[linkage]), belief.values(at), exponent});
    }
    const bool whole = belief.values_size() == sent;
    for (size_t linkage = 0; linkage < tables.size(); ++linkage) {
      LabelledTable& table = tables[linkage];
      if (table.numbers.size() == (starts_[linkage + 1] - starts_[linkage]) * belief.cases()) {
        table.rest = LabelledTable::Rest::kNone;
      } else if (whole) {
        table.rest = LabelledTable::Rest::kZero;
      }
      std::ranges::stable_sort(table.numbers, {}, &LabelledTable::Number::case_number);
      if (whole || !table.numbers.empty()) tables_.push_back(std::move(table));
    }
  }

  // A list with a number for each joint state of the events, case by case.
  void AddLogs(const google::protobuf::RepeatedField<double>& logs, const std::string& field) {
    const uint64_t sent = WholeLength(field, logs.size());
    const uint64_t joint_states = starts_.back();
    if (logs.empty() || layout_.linkages_size() != 1 || sent % joint_states != 0) return;
    LabelledTable table = EmptyTable(field, 0, sent / joint_states);
    for (int at = 0; at < std::min(logs.size(), kMaxLabelled); ++at) {
      const auto index = static_cast<int64_t>(at / joint_states);
      table.numbers.push_back({index + 1, StatesAt(0, at % joint_states), logs[at]});
    }
    if (table.numbers.size() == sent) table.rest = LabelledTable::Rest::kNone;
    tables_.push_back(std::move(table));
  }

  std::vector<LabelledTable> Finish() && { return std::move(tables_); }

 private:
  uint64_t WholeLength(const std::string& field, uint64_t recorded) const {
    const auto cut = entry_.abridged().find(field);
    return cut == entry_.abridged().end() ? recorded : std::max(cut->second, recorded);
  }

  // The entries that the belief lists, or enough of them for its recorded values. Nothing if it
  // does not fit the layout.
  std::optional<std::vector<uint64_t>> ListedEntries(const v1::Belief& belief,
                                                     const std::string& prefix,
                                                     uint64_t listed) const {
    const uint64_t all = starts_.back();
    const uint64_t bytes = WholeLength(prefix + "support", belief.support().size());
    std::vector<uint64_t> entries;
    if (bytes == 0) {
      if (listed != all) return std::nullopt;
      entries.resize(std::min<uint64_t>(all, belief.values_size()));
      std::iota(entries.begin(), entries.end(), 0);
    } else if (bytes != (all + 7) / 8) {
      return std::nullopt;
    } else if (bytes == belief.support().size()) {
      entries = SetBits(belief.support(), listed + 1);
      if (entries.size() != listed) return std::nullopt;
    } else if (const auto noted = entry_.listed().find(prefix + "support");
               noted != entry_.listed().end()) {
      entries.assign(noted->second.entries().begin(), noted->second.entries().end());
    }
    if (std::ranges::any_of(entries, [=](uint64_t entry) { return entry >= all; })) {
      return std::nullopt;
    }
    return entries;
  }

  LabelledTable EmptyTable(const std::string& field, int linkage, uint64_t cases) const {
    LabelledTable table{.field = field, .cases = static_cast<int64_t>(cases)};
    for (const uint32_t place : layout_.linkages(linkage).variables()) {
      table.variables.emplace_back(layout_.variables(place).name());
    }
    for (const uint32_t place : layout_.linkages(linkage).separator()) {
      table.given.emplace_back(layout_.variables(place).name());
    }
    return table;
  }

  std::vector<std::string_view> StatesAt(int linkage, uint64_t entry) const {
    const auto& places = layout_.linkages(linkage).variables();
    std::vector<std::string_view> states(places.size());
    for (int i = places.size(); i-- > 0;) {
      const v1::LinkLayout::Variable& variable = layout_.variables(places[i]);
      states[i] = variable.states(entry % variable.states_size());
      entry /= variable.states_size();
    }
    return states;
  }

  const v1::AuditEntry& entry_;
  const v1::LinkLayout& layout_;
  const std::vector<uint64_t> starts_;
  std::vector<LabelledTable> tables_;
};

}  // namespace

bool NeedsLayout(const Message& message) {
  bool needs = false;
  ForEachPart(message, "", [&](const Message& part, const std::string& /*prefix*/) {
    const google::protobuf::Descriptor* const type = part.GetDescriptor();
    needs |= type == v1::Belief::descriptor() || type == v1::EventsVector::descriptor() ||
             type == v1::ComparePriorsRequest::descriptor();
  });
  return needs;
}

void NoteListedEntries(const Message& whole, int count, v1::AuditEntry& entry) {
  ForEachPart(whole, "", [&](const Message& part, const std::string& prefix) {
    const auto* const belief = dynamic_cast<const v1::Belief*>(&part);
    const std::string field = prefix + "support";
    if (belief == nullptr || !entry.abridged().contains(field)) return;
    const std::vector<uint64_t> entries = SetBits(belief->support(), count);
    (*entry.mutable_listed())[field].mutable_entries()->Assign(entries.begin(), entries.end());
  });
}

std::vector<LabelledTable> LabelNumbers(const v1::AuditEntry& entry, const Message& message,
                                        const v1::LinkLayout& layout) {
  std::vector<uint64_t> starts = LinkageStarts(layout);
  if (starts.size() < 2) return {};
  Labeller labeller(entry, layout, std::move(starts));
  ForEachPart(message, "", [&](const Message& part, const std::string& prefix) {
    if (const auto* belief = dynamic_cast<const v1::Belief*>(&part)) {
      labeller.AddBelief(*belief, prefix);
    } else if (const auto* vector = dynamic_cast<const v1::EventsVector*>(&part)) {
      labeller.AddLogs(vector->log_likelihoods(), prefix + "log_likelihoods");
    } else if (const auto* priors = dynamic_cast<const v1::ComparePriorsRequest*>(&part)) {
      labeller.AddLogs(priors->log_prior(), prefix + "log_prior");
    }
  });
  return std::move(labeller).Finish();
}

}  // namespace sepset
