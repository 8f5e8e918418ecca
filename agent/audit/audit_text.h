// Audit entries, for people and for scripts.
#pragma once

#include <string>

#include "sepset/v1/audit.pb.h"

namespace sepset {

// A heading, then a line for each field that was sent. If the layout of the entry's link is given,
// each number is then listed again beside the states that it belongs to.
std::string AuditText(const v1::AuditEntry& entry, const v1::LinkLayout* layout = nullptr);

// The same as one line of JSON.
std::string AuditJson(const v1::AuditEntry& entry, const v1::LinkLayout* layout = nullptr);

}  // namespace sepset
