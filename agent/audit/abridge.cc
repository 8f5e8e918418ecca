#include "agent/audit/abridge.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <vector>

namespace sepset {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Copies a field that is not a message, or the first `count` items of a list of such.
void CopyValues(const Message& from, const FieldDescriptor* field, int count, Message* to) {
  const google::protobuf::Reflection& access = *from.GetReflection();
  switch (field->cpp_type()) {
#define SEPSET_COPY(TYPE, Name)                                                            \
  case FieldDescriptor::CPPTYPE_##TYPE:                                                    \
    if (!field->is_repeated()) access.Set##Name(to, field, access.Get##Name(from, field)); \
    for (int i = 0; i < count; ++i) {                                                      \
      access.Add##Name(to, field, access.GetRepeated##Name(from, field, i));               \
    }                                                                                      \
    break;
    SEPSET_COPY(INT32, Int32)
    SEPSET_COPY(INT64, Int64)
    SEPSET_COPY(UINT32, UInt32)
    SEPSET_COPY(UINT64, UInt64)
    SEPSET_COPY(DOUBLE, Double)
    SEPSET_COPY(FLOAT, Float)
    SEPSET_COPY(BOOL, Bool)
    SEPSET_COPY(ENUM, EnumValue)
    SEPSET_COPY(STRING, String)
#undef SEPSET_COPY
    case FieldDescriptor::CPPTYPE_MESSAGE:
      break;
  }
}

void Copy(const Message& from, int limit, const std::string& prefix, Message* to,
          std::map<std::string, uint64_t>& lengths) {
  const google::protobuf::Reflection& access = *from.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(from, &fields);
  for (const FieldDescriptor* field : fields) {
    int length = field->is_repeated() ? access.FieldSize(from, field) : 0;
    const int count = std::min(length, limit);
    if (field->type() == FieldDescriptor::TYPE_BYTES && !field->is_repeated()) {
      std::string scratch;
      const std::string& bytes = access.GetStringReference(from, field, &scratch);
      access.SetString(to, field, bytes.substr(0, limit));
      length = bytes.size();
    } else if (field->message_type() == nullptr) {
      CopyValues(from, field, count, to);
    } else if (!field->is_repeated()) {
      Copy(access.GetMessage(from, field), limit, absl::StrCat(prefix, field->name(), "."),
           access.MutableMessage(to, field), lengths);
    } else {
      for (int i = 0; i < count; ++i) {
        Copy(access.GetRepeatedMessage(from, field, i), limit,
             absl::StrCat(prefix, field->name(), "[", i, "]."), access.AddMessage(to, field),
             lengths);
      }
    }
    if (length > limit) lengths[prefix + field->name()] = length;
  }
}

}  // namespace

Abridged Abridge(const Message& message, int limit) {
  Abridged abridged{std::unique_ptr<Message>(message.New())};
  Copy(message, limit, "", abridged.message.get(), abridged.lengths);
  return abridged;
}

}  // namespace sepset
