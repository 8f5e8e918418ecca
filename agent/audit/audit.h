// The record of what an agent has sent, and to whom.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "agent/audit/ring_file.h"
#include "common/base/mutex.h"
#include "common/rpc/transport.h"
#include "sepset/v1/audit.pb.h"

namespace sepset {

// Compilations, beliefs, routine messages and errors are separate topics, each with files of its
// own, so that frequent messages never push out rare ones. Long lists are cut short. Thread-safe.
class Audit {
 public:
  using Layout = std::shared_ptr<const v1::LinkLayout>;

  static constexpr size_t kMaxBytes = 18 << 20;

  // The caller must be the only writer in `folder`, as the store's lock ensures.
  static absl::StatusOr<std::unique_ptr<Audit>> Open(const std::filesystem::path& folder);

  // An empty `neighbour` means the coordinator. If writing fails, the next entry says how many are
  // missing. The link's `layout` is recorded too if the message's numbers need it for their labels.
  absl::Status Record(std::string_view neighbour, const Message& message,
                      const Layout& layout = nullptr);
  absl::Status RecordError(std::string_view neighbour, std::string_view method,
                           const absl::Status& error);

 private:
  struct TopicFile {
    RingFile ring;
    // The ids of the layouts in the ring's latest segment. Each segment holds the layouts that its
    // entries need, so dropping an old segment leaves no entry without its layout.
    std::map<Layout, uint64_t> layout_ids;
  };

  absl::Status Append(int topic, std::string_view neighbour, v1::AuditEntry& entry,
                      const Layout& layout = nullptr);

  Mutex mutex_;
  std::vector<TopicFile> files_ ABSL_GUARDED_BY(mutex_);  // By topic.
  uint64_t missed_ ABSL_GUARDED_BY(mutex_) = 0;  // Failed writes since the last that succeeded.
};

struct AuditRecord {
  std::vector<v1::AuditEntry> entries;         // Oldest first.
  std::vector<std::string> gaps;               // Sentences that say what the record lacks.
  std::map<uint64_t, v1::LinkLayout> layouts;  // By id.

  // Null if the entry has none.
  const v1::LinkLayout* LayoutOf(const v1::AuditEntry& entry) const;
};

// Works whether or not the agent is running.
absl::StatusOr<AuditRecord> ReadAudit(const std::filesystem::path& folder);

// The entry's message, or null if this release cannot read it.
std::unique_ptr<Message> MessageIn(const v1::AuditEntry& entry);

}  // namespace sepset
