// The record of what an agent has sent, and to whom.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "agent/audit/ring_file.h"
#include "common/rpc/transport.h"
#include "sepset/v1/audit.pb.h"

namespace sepset {

// Compilations, beliefs, routine messages and errors each have room of their own, so that the
// frequent never push out the rare. Long lists are cut short. Thread-safe.
class Audit {
 public:
  using Layout = std::shared_ptr<const v1::LinkLayout>;

  static constexpr size_t kMaxBytes = 18 << 20;

  // The caller must be the only writer in `folder`, as the store's lock ensures.
  static absl::StatusOr<std::unique_ptr<Audit>> Open(const std::filesystem::path& folder);

  // An empty `neighbour` is the coordinator. After a failure, the next entry counts what is
  // missing. `layout` is the link's, and is recorded if the message has numbers that it explains.
  absl::Status Record(std::string_view neighbour, const Message& message,
                      const Layout& layout = nullptr);
  absl::Status RecordError(std::string_view neighbour, std::string_view method,
                           const absl::Status& error);

 private:
  struct Part {
    RingFile ring;
    // The names of the layouts in the ring's latest file. Each file has those that its entries
    // need, so that none outlives its layout.
    std::map<Layout, uint64_t> layout_ids;
  };

  absl::Status Append(Part& part, std::string_view neighbour, v1::AuditEntry& entry,
                      const Layout& layout = nullptr);

  std::mutex mutex_;
  std::vector<Part> parts_;
  uint64_t missed_ = 0;
};

struct AuditRecord {
  std::vector<v1::AuditEntry> entries;         // Oldest first.
  std::vector<std::string> gaps;               // Sentences that say what the record lacks.
  std::map<uint64_t, v1::LinkLayout> layouts;  // By their names.

  // Null if the entry has none.
  const v1::LinkLayout* LayoutOf(const v1::AuditEntry& entry) const;
};

// Works whether or not the agent is running.
absl::StatusOr<AuditRecord> ReadAudit(const std::filesystem::path& folder);

// The entry's message, or null if this release cannot read it.
std::unique_ptr<Message> MessageIn(const v1::AuditEntry& entry);

}  // namespace sepset
