// Audit entries, for people and for scripts.
#pragma once

#include <string>

#include "sepset/v1/audit.pb.h"

namespace sepset {

// A heading, then a line for each field that was sent.
std::string AuditText(const v1::AuditEntry& entry);

// One line.
std::string AuditJson(const v1::AuditEntry& entry);

}  // namespace sepset
