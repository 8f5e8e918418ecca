// Changes any protobuf message as a few bytes say, into one that the wire could still deliver.
#pragma once

#include <google/protobuf/message.h>

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sepset/v1/types.pb.h"

namespace sepset::fuzz {

struct Edit {
  std::array<uint8_t, 7> path;  // At each depth a field and, if it is a list, an item and a change.
  uint8_t value;
};

// The names worth trying in each kind of text.
using Words = std::map<v1::TextKind, std::vector<std::string>>;

void Apply(const Edit& edit, const Words& words, google::protobuf::Message& message);

}  // namespace sepset::fuzz
