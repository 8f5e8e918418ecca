// Shortens a message of any type.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace sepset {

struct Abridged {
  std::unique_ptr<google::protobuf::Message> message;
  // For each list that was cut short, such as "report.belief.values" or "side.tables[2].values",
  // its whole length.
  std::map<std::string, uint64_t> lengths;
};

// Keeps the first `limit` items of each list, and of each field of bytes. Does not read the rest.
Abridged Abridge(const google::protobuf::Message& message, int limit);

}  // namespace sepset
