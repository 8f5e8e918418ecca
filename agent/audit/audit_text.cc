#include "agent/audit/audit_text.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/time_util.h>

#include <vector>

#include "agent/audit/audit.h"
#include "agent/audit/labels_text.h"
#include "common/base/text.h"
#include "common/cli/health_format.h"
#include "common/cli/json.h"
#include "common/cli/table.h"
#include "sepset/v1/types.pb.h"

namespace sepset {
namespace {

using google::protobuf::FieldDescriptor;

// Whether a field's values fit in a line, rather than having fields of their own to list.
bool IsSimple(const FieldDescriptor* field) {
  const google::protobuf::Descriptor* type = field->message_type();
  return type == nullptr || type == v1::Edge::descriptor() ||
         type == google::protobuf::Timestamp::descriptor();
}

// `index` is -1 unless the field is a list.
const Message& Child(const Message& message, const FieldDescriptor* field, int index) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  return index < 0 ? access.GetMessage(message, field)
                   : access.GetRepeatedMessage(message, field, index);
}

std::string SimpleValue(const Message& message, const FieldDescriptor* field, int index) {
  if (field->message_type() == v1::Edge::descriptor()) {
    const auto& edge = static_cast<const v1::Edge&>(Child(message, field, index));
    return edge.a() + " -- " + edge.b();
  }
  if (field->message_type() != nullptr) {
    return LocalTime(static_cast<const google::protobuf::Timestamp&>(Child(message, field, index)));
  }
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    const google::protobuf::Reflection& access = *message.GetReflection();
    const std::string text = index < 0 ? access.GetString(message, field)
                                       : access.GetRepeatedString(message, field, index);
    return field->type() == FieldDescriptor::TYPE_BYTES ? "0x" + absl::BytesToHexString(text)
                                                        : text;
  }
  std::string text;
  google::protobuf::TextFormat::PrintFieldValueToString(message, field, index, &text);
  return text;
}

// Adds a line for each field that holds something, named by its path.
void ListFields(const Message& message, const std::string& prefix, const v1::AuditEntry& entry,
                Table& table) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const std::string path = prefix + field->name();
    const int end = field->is_repeated() ? message.GetReflection()->FieldSize(message, field) : 0;
    std::vector<std::string> values;
    for (int i = field->is_repeated() ? 0 : -1; i < end; ++i) {
      if (IsSimple(field)) {
        values.push_back(SimpleValue(message, field, i));
      } else {
        ListFields(Child(message, field, i), i < 0 ? path + "." : fmt::format("{}[{}].", path, i),
                   entry, table);
      }
    }
    if (const auto cut = entry.abridged().find(path); cut != entry.abridged().end()) {
      values.push_back(fmt::format("... ({} in all)", cut->second));
    }
    if (!values.empty()) table.AddRow({"", path, absl::StrJoin(values, ", ")});
  }
}

std::vector<LabelledTable> Labels(const v1::AuditEntry& entry, const Message* message,
                                  const v1::LinkLayout* layout) {
  if (message == nullptr || layout == nullptr) return {};
  return LabelNumbers(entry, *message, *layout);
}

// Null if the message cannot be read.
Json MessageJson(const Message* message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string text;
  if (message == nullptr || !MessageToJsonString(*message, &text, options).ok()) return nullptr;
  Json json = Json::parse(text, /*cb=*/nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) return nullptr;
  return json;
}

}  // namespace

std::string AuditText(const v1::AuditEntry& entry, const v1::LinkLayout* layout) {
  std::string labels;
  Table fields({{""}, {""}, {""}});
  if (!entry.error().empty()) {
    fields.AddRow({"", "error", entry.error()});
  } else if (const std::unique_ptr<Message> message = MessageIn(entry)) {
    ListFields(*message, "", entry, fields);
    for (const LabelledTable& table : Labels(entry, message.get(), layout))
      labels += LabelsText(table);
  } else {
    fields.AddRow({"", "(only a later release can read this message)"});
  }
  const std::string heading =
      fmt::format("{}  to {}  {}", LocalTime(entry.at()),
                  entry.neighbour().empty() ? "the coordinator" : entry.neighbour(), entry.type());
  return Printable(heading) + "\n" + fields.ToString() + labels;
}

std::string AuditJson(const v1::AuditEntry& entry, const v1::LinkLayout* layout) {
  Json json = {{"at", JsonTime(entry.at())},
               {"to", entry.neighbour().empty() ? "coordinator" : "neighbour"}};
  if (!entry.neighbour().empty()) json["neighbour"] = entry.neighbour();
  json["type"] = entry.type();
  if (!entry.error().empty()) {
    json["error"] = entry.error();
    return JsonLine(json);
  }

  const std::unique_ptr<Message> message = MessageIn(entry);
  json["message"] = MessageJson(message.get());
  Json lengths = Json::object();
  for (const auto& [path, length] : entry.abridged()) AddMember(lengths, path, length);
  if (!lengths.empty()) json["abridged"] = std::move(lengths);
  for (const LabelledTable& table : Labels(entry, message.get(), layout)) {
    json["tables"].push_back(LabelsJson(table));
  }
  return JsonLine(json);
}

}  // namespace sepset
