// An audit entry's labelled numbers, for people and for scripts.
#pragma once

#include <string>

#include "agent/audit/audit_labels.h"

namespace sepset {

// A heading, then a line for each number.
std::string LabelsText(const LabelledTable& table);

// An object.
std::string LabelsJson(const LabelledTable& table);

}  // namespace sepset
