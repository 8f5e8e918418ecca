// An audit entry's labelled numbers, for people and for scripts.
#pragma once

#include <string>

#include "agent/audit/audit_labels.h"
#include "common/cli/json.h"

namespace sepset {

// A heading, then a line for each number.
std::string LabelsText(const LabelledTable& table);

// The same as an object.
Json LabelsJson(const LabelledTable& table);

}  // namespace sepset
