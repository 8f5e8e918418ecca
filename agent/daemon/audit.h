// The record of what an agent has sent, and to whom.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "agent/daemon/ring_file.h"
#include "common/rpc/transport.h"
#include "sepset/v1/audit.pb.h"

namespace sepset {

// Compilations, beliefs, routine messages and errors each have room of their own, so that the
// frequent never push out the rare. Long lists are cut short. Thread-safe.
class Audit {
 public:
  static constexpr size_t kMaxBytes = 18 << 20;

  // The caller must be the only writer in `folder`, as the store's lock ensures.
  static absl::StatusOr<std::unique_ptr<Audit>> Open(const std::filesystem::path& folder);

  // An empty `neighbour` is the coordinator. After a failure, the next entry counts what is
  // missing.
  absl::Status Record(std::string_view neighbour, const Message& message);
  absl::Status RecordError(std::string_view neighbour, std::string_view method,
                           const absl::Status& error);

 private:
  absl::Status Append(RingFile& ring, std::string_view neighbour, v1::AuditEntry& entry);

  std::mutex mutex_;
  std::vector<RingFile> rings_;
  uint64_t missed_ = 0;
};

struct AuditRecord {
  std::vector<v1::AuditEntry> entries;  // Oldest first.
  std::vector<std::string> gaps;        // Sentences that say what the record lacks.
};

// Works whether or not the agent is running.
absl::StatusOr<AuditRecord> ReadAudit(const std::filesystem::path& folder);

// The entry's message, or null if this release cannot read it.
std::unique_ptr<Message> MessageIn(const v1::AuditEntry& entry);

}  // namespace sepset
