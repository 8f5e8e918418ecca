// Says which states each number of a recorded belief, vector or prior belongs to.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sepset/v1/audit.pb.h"

namespace sepset {

// The numbers of one linkage, or of one list over the events. Names point into the layout.
struct LabelledTable {
  struct Number {
    int64_t case_number = 1;
    std::vector<std::string_view> states;  // One for each variable.
    double value = 0;
    int64_t exponent = 0;  // The value is multiplied by two to this power.
  };

  // What was sent for the joint states and cases that have no number here.
  enum class Rest { kNone, kZero, kUnknown };

  std::string field;  // The list that holds them, such as "report.belief.values".
  std::vector<std::string_view> variables;
  std::vector<std::string_view> given;  // Those of them that the table is conditional on.
  int64_t cases = 1;
  std::vector<Number> numbers;  // Case by case.
  Rest rest = Rest::kUnknown;
};

// Whether a message has numbers that only its link's layout explains.
bool NeedsLayout(const google::protobuf::Message& message);

// Abridging cuts short a belief's support, the bits that say which table entries it lists. This
// stores the first `count` listed entries in `entry`, so that the values kept can still be
// labelled.
void NoteListedEntries(const google::protobuf::Message& whole, int count, v1::AuditEntry& entry);

// `message` is the entry's. A list that does not fit the layout is left out.
std::vector<LabelledTable> LabelNumbers(const v1::AuditEntry& entry,
                                        const google::protobuf::Message& message,
                                        const v1::LinkLayout& layout);

}  // namespace sepset
