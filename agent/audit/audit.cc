#include "agent/audit/audit.h"

#include <absl/random/random.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <chrono>

#include "agent/audit/abridge.h"
#include "agent/audit/audit_labels.h"
#include "common/rpc/timestamp.h"
#include "sepset/v1/peer.pb.h"

namespace sepset {
namespace {

struct Topic {
  std::string_view file;
  std::string_view description;
  size_t capacity;
  size_t largest_message;  // In bytes. A larger message is abridged.
  int list_limit;          // The most items that an abridged message keeps of each list.
};

enum TopicIndex { kCompiling, kBeliefs, kRoutine, kErrors };
constexpr Topic kTopics[] = {
    {"audit-compilation", "compilation messages", 8 << 20, 1 << 20, 16384},
    {"audit-beliefs", "beliefs", 8 << 20, 1 << 10, 16},
    {"audit-routine", "status reports and acknowledgements", 1 << 20, 16 << 10, 256},
    {"audit-errors", "errors", 1 << 20}};
static_assert(kTopics[0].capacity + kTopics[1].capacity + kTopics[2].capacity +
                  kTopics[3].capacity ==
              Audit::kMaxBytes);

constexpr size_t kLongestError = 4096;
// A larger layout would leave too little room for the messages.
constexpr size_t kLargestLayout = 256 << 10;

template <typename Carrier>
bool LacksBelief(const Message& message) {
  const auto* carrier = dynamic_cast<const Carrier*>(&message);
  return carrier != nullptr && !carrier->report().has_belief();
}

// A type that is not listed is kept with the beliefs.
TopicIndex TopicOf(const Message& message) {
  const std::string_view type = message.GetDescriptor()->name();
  const auto begins = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return type.starts_with(prefix); });
  };
  if (begins({"ShareVectors"})) return type.ends_with("Request") ? kBeliefs : kRoutine;
  if (begins({"Share", "ComparePriors", "DepthFirstEliminate", "DistributeDlink", "Configure",
              "Verify", "Triangulate", "Build", "Commit"})) {
    return kCompiling;
  }
  const bool routine = begins({"GetStatus", "Communicate", "CollectBeliefRequest"}) ||
                       LacksBelief<v1::DistributeBeliefResponse>(message) ||
                       LacksBelief<v1::CollectBeliefResponse>(message) ||
                       LacksBelief<v1::DistributeBeliefRequest>(message);
  return routine ? kRoutine : kBeliefs;
}

void SetMessage(const Message& message, const Topic& topic, v1::AuditEntry& entry) {
  if (message.ByteSizeLong() <= topic.largest_message) {
    message.SerializeToString(entry.mutable_message());
    return;
  }
  for (int limit = topic.list_limit;; limit /= 2) {
    const Abridged abridged = Abridge(message, limit);
    abridged.message->SerializeToString(entry.mutable_message());
    entry.clear_abridged();
    entry.mutable_abridged()->insert(abridged.lengths.begin(), abridged.lengths.end());
    if (limit == 0 || entry.ByteSizeLong() <= topic.largest_message) return;
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Audit>> Audit::Open(const std::filesystem::path& folder) {
  auto audit = std::make_unique<Audit>();
  const MutexLock lock(audit->mutex_);
  for (const Topic& topic : kTopics) {
    SEPSET_ASSIGN_OR_RETURN(RingFile ring, RingFile::Open(folder / topic.file, topic.capacity));
    audit->files_.push_back({std::move(ring)});
  }
  return audit;
}

absl::Status Audit::Record(std::string_view neighbour, const Message& message,
                           const Layout& layout) {
  v1::AuditEntry entry;
  entry.set_type(message.GetDescriptor()->name());
  const TopicIndex topic = TopicOf(message);
  SetMessage(message, kTopics[topic], entry);
  if (layout == nullptr || !NeedsLayout(message)) return Append(topic, neighbour, entry);
  if (!entry.abridged().empty()) NoteListedEntries(message, kTopics[topic].list_limit, entry);
  return Append(topic, neighbour, entry, layout);
}

absl::Status Audit::RecordError(std::string_view neighbour, std::string_view method,
                                const absl::Status& error) {
  v1::AuditEntry entry;
  entry.set_type(fmt::format("{}Response", method));
  entry.set_error(error.ToString().substr(0, kLongestError));
  return Append(kErrors, neighbour, entry);
}

absl::Status Audit::Append(int topic, std::string_view neighbour, v1::AuditEntry& entry,
                           const Layout& layout) {
  entry.set_neighbour(std::string(neighbour));
  const MutexLock lock(mutex_);
  TopicFile& file = files_[topic];
  *entry.mutable_at() = ToTimestamp(absl::Now());
  entry.set_missed(missed_);
  if (layout != nullptr) {
    const auto known = file.layout_ids.find(layout);
    if (known != file.layout_ids.end()) entry.set_layout_id(known->second);
    const bool in_this_segment = entry.layout_id() != 0 && file.ring.Fits(entry.ByteSizeLong());
    if (!in_this_segment && layout->ByteSizeLong() <= kLargestLayout) {
      entry.set_layout_id(absl::Uniform<uint64_t>(absl::BitGen()) | 1);
      *entry.mutable_layout() = *layout;
    }
  }
  const std::string bytes = entry.SerializeAsString();
  if (!file.ring.Fits(bytes.size())) file.layout_ids.clear();
  absl::Status status = file.ring.Append(bytes);
  if (status.ok() && entry.has_layout()) file.layout_ids[layout] = entry.layout_id();
  missed_ = status.ok() ? 0 : missed_ + 1;
  return status;
}

const v1::LinkLayout* AuditRecord::LayoutOf(const v1::AuditEntry& entry) const {
  const auto found = layouts.find(entry.layout_id());
  return found == layouts.end() ? nullptr : &found->second;
}

absl::StatusOr<AuditRecord> ReadAudit(const std::filesystem::path& folder) {
  AuditRecord record;
  uint64_t missed = 0;
  for (const Topic& topic : kTopics) {
    SEPSET_ASSIGN_OR_RETURN(RingFile::Contents ring, RingFile::Read(folder / topic.file));
    for (const std::string& bytes : ring.entries) {
      v1::AuditEntry entry;
      if (!entry.ParseFromString(bytes)) {
        ring.damaged = true;
        continue;
      }
      missed += entry.missed();
      if (entry.has_layout()) record.layouts[entry.layout_id()] = entry.layout();
      record.entries.push_back(std::move(entry));
    }
    if (ring.wrapped) {
      record.gaps.push_back(fmt::format("Older {} have made room for newer.", topic.description));
    }
    if (ring.damaged) {
      record.gaps.push_back(fmt::format("Some {} are missing: {}.* is damaged.", topic.description,
                                        (folder / topic.file).string()));
    }
  }
  if (missed > 0) {
    record.gaps.push_back(fmt::format("Writing failed for {} of the messages sent.", missed));
  }
  std::ranges::stable_sort(record.entries, {}, [](const v1::AuditEntry& entry) {
    return std::pair(entry.at().seconds(), entry.at().nanos());
  });
  return record;
}

std::unique_ptr<Message> MessageIn(const v1::AuditEntry& entry) {
  const google::protobuf::Descriptor* type =
      google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName("sepset.v1." +
                                                                                entry.type());
  if (type == nullptr) return nullptr;
  std::unique_ptr<Message> message(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
  return message->ParseFromString(entry.message()) ? std::move(message) : nullptr;
}

}  // namespace sepset
