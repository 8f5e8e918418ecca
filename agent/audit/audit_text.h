// Audit entries, for people and for scripts.
#pragma once

#include <string>

#include "sepset/v1/audit.pb.h"

namespace sepset {

// A heading, then a line for each field that was sent. With the entry's layout, its numbers follow
// again beside their states.
std::string AuditText(const v1::AuditEntry& entry, const v1::LinkLayout* layout = nullptr);

// The same as one line of JSON.
std::string AuditJson(const v1::AuditEntry& entry, const v1::LinkLayout* layout = nullptr);

}  // namespace sepset
