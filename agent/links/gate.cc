#include "agent/links/gate.h"

#include <absl/container/flat_hash_set.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/message.h>
#include <google/protobuf/util/time_util.h>

#include <limits>
#include <string>
#include <vector>

namespace sepset {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Timestamp;

constexpr size_t kMaxAgentNameBytes = 256;
constexpr double kLargest = std::numeric_limits<double>::max();

// Times reach the owner's answers, and clients cannot convert one beyond the year 9999.
bool IsTime(const Timestamp& time) {
  return time.seconds() >= 0 &&
         time.seconds() <= google::protobuf::util::TimeUtil::kTimestampMaxSeconds &&
         time.nanos() >= 0 && time.nanos() < 1'000'000'000;
}

class Gate {
 public:
  Gate(const Link& link, const Model* model) : link_(link), model_(model) {}

  // Unset fields are visited too: an empty name is no shared variable.
  bool Admits(const Message& message) {
    const google::protobuf::Descriptor& type = *message.GetDescriptor();
    if (&type == Timestamp::descriptor()) return IsTime(static_cast<const Timestamp&>(message));
    for (int i = 0; i < type.field_count(); ++i) {
      const FieldDescriptor& field = *type.field(i);
      if (!field.options().GetExtension(v1::bulk) && !Admits(message, field)) return false;
    }
    return true;
  }

 private:
  bool Admits(const Message& message, const FieldDescriptor& field) {
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    const int count = field.is_repeated() ? reflection.FieldSize(message, &field) : 0;
    switch (field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        for (int i = 0; i < count; ++i) {
          if (!Admits(reflection.GetRepeatedMessage(message, &field, i))) return false;
        }
        if (field.is_repeated() || !reflection.HasField(message, &field)) return true;
        return Admits(reflection.GetMessage(message, &field));
      case FieldDescriptor::CPPTYPE_STRING:
        for (int i = 0; i < count; ++i) {
          if (!AdmitsText(field, reflection.GetRepeatedString(message, &field, i))) return false;
        }
        return field.is_repeated() || AdmitsText(field, reflection.GetString(message, &field));
      case FieldDescriptor::CPPTYPE_DOUBLE: {
        const double least = field.options().GetExtension(v1::logarithm)
                                 ? -std::numeric_limits<double>::infinity()
                                 : 0;
        const auto in_range = [&](double value) { return value >= least && value <= kLargest; };
        for (int i = 0; i < count; ++i) {
          if (!in_range(reflection.GetRepeatedDouble(message, &field, i))) return false;
        }
        return field.is_repeated() || in_range(reflection.GetDouble(message, &field));
      }
      default:
        return true;
    }
  }

  bool AdmitsText(const FieldDescriptor& field, const std::string& text) {
    switch (field.options().GetExtension(v1::text)) {
      case v1::TEXT_KIND_VARIABLE:
        if (!link_.Shares(text)) return false;
        variable_ = link_.Id(text);
        states_.clear();
        return true;
      case v1::TEXT_KIND_STATE:
        if (model_ == nullptr) return true;
        if (variable_ >= 0 && states_.empty()) {
          const std::vector<std::string>& states = model_->variables[variable_].states;
          states_.insert(states.begin(), states.end());
        }
        return states_.contains(text);
      case v1::TEXT_KIND_AGENT:
        return text.size() <= kMaxAgentNameBytes;
      default:
        return false;
    }
  }

  const Link& link_;
  const Model* model_;
  VariableId variable_ = -1;                      // The last one named, whose states may follow.
  absl::flat_hash_set<std::string_view> states_;  // Its states, once one has.
};

}  // namespace

absl::Status PassGate(const Link& link, const Message& message, const Model* model) {
  if (Gate(link, model).Admits(message)) return absl::OkStatus();
  return InvalidArgument("{} holds a name that is not on the link, or a number out of range",
                         message.GetDescriptor()->name());
}

}  // namespace sepset
