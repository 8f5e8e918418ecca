#include "tests/fuzz/message_edits.h"

#include <google/protobuf/descriptor.pb.h>

#include <limits>

namespace sepset::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

constexpr int kSingular = -1;

template <typename Values>
auto Pick(const Values& values, uint8_t choice) {
  return values[choice % std::size(values)];
}

// Small numbers, neighbours of the old one, and those on either side of each power of two.
uint64_t OtherInteger(uint64_t old, uint8_t choice) {
  const uint64_t power = uint64_t{1} << (choice % 64);
  const uint64_t small = choice % 8;
  const uint64_t near = Pick(std::array{small, -small, old + small, old - small}, choice / 8);
  return Pick(std::array{near, power, power - 1, -power}, choice / 64);
}

double OtherDouble(double old, uint8_t choice) {
  using Limits = std::numeric_limits<double>;
  const double size =
      Pick(std::array{0.0, 1.0, old, old * 2, 1e-300, 1e300, 1e11, 750.0, 1e-150, 1e150,
                      Limits::denorm_min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()},
           choice / 2);
  return choice % 2 == 0 ? size : -size;
}

std::string OtherText(const FieldDescriptor& field, std::string old, const Words& words,
                      uint8_t choice) {
  if (field.type() == FieldDescriptor::TYPE_STRING) {
    return Pick(words.at(field.options().GetExtension(v1::text)), choice);
  }
  if (choice >= 192 || old.empty()) {
    old.resize(choice % 8, static_cast<char>(choice));
  } else {
    char& byte = old[choice / 8 % old.size()];
    byte = static_cast<char>(byte ^ (1 << (choice % 8)));
  }
  return old;
}

class Editor {
 public:
  Editor(const Edit& edit, const Words& words) : edit_(edit), words_(words) {}

  void ChangeMessage(Message& message) {
    const google::protobuf::Descriptor& type = *message.GetDescriptor();
    if (type.field_count() == 0) return;
    const uint8_t choice = Next();
    const FieldDescriptor& field = *type.field(choice % type.field_count());
    if (choice >= 240) return message.GetReflection()->ClearField(&message, &field);
    field.is_repeated() ? ChangeList(message, field) : ChangeValue(message, field, kSingular);
  }

 private:
  uint8_t Next() { return Pick(edit_.path, depth_++); }

  void ChangeList(Message& message, const FieldDescriptor& field) {
    const Reflection& reflection = *message.GetReflection();
    const int size = reflection.FieldSize(message, &field);
    const uint8_t choice = Next();
    const int index = size == 0 ? 0 : choice / 8 % size;
    switch (size == 0 ? choice % 2 : choice % 8) {
      case 0:  // Lists of numbers often need just the right length.
        for (int i = 0; i <= choice / 8; ++i) ChangeValue(message, field, size + i);
        return;
      case 1:
        if (size > 0 && field.cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
          reflection.AddMessage(&message, &field)
              ->CopyFrom(reflection.GetRepeatedMessage(message, &field, index));
        }
        return ChangeValue(message, field, size);
      case 2:
        reflection.SwapElements(&message, &field, index, size - 1);
        return reflection.RemoveLast(&message, &field);
      case 3:
        return reflection.SwapElements(&message, &field, index, size - 1);
      case 4:
        for (int i = 0; i < size; ++i) ChangeValue(message, field, i);
        return;
      default:
        return ChangeValue(message, field, index);
    }
  }

  // An index past the end of a list appends to it.
  void ChangeValue(Message& message, const FieldDescriptor& field, int index) {
    const Reflection& r = *message.GetReflection();
    const bool append = index != kSingular && index == r.FieldSize(message, &field);
    const uint8_t choice = edit_.value;
    // NOLINTBEGIN(bugprone-macro-parentheses): reflection has methods of its own for each type.
#define SEPSET_CHANGE(TYPE, Name, other)                                                 \
  case FieldDescriptor::CPPTYPE_##TYPE: {                                                \
    if (append) r.Add##Name(&message, &field, {});                                       \
    [[maybe_unused]] const auto old = index == kSingular                                 \
                                          ? r.Get##Name(message, &field)                 \
                                          : r.GetRepeated##Name(message, &field, index); \
    return index == kSingular ? r.Set##Name(&message, &field, other)                     \
                              : r.SetRepeated##Name(&message, &field, index, other);     \
  }
    // NOLINTEND(bugprone-macro-parentheses)
    switch (field.cpp_type()) {
      SEPSET_CHANGE(INT32, Int32, OtherInteger(old, choice))
      SEPSET_CHANGE(INT64, Int64, OtherInteger(old, choice))
      SEPSET_CHANGE(UINT32, UInt32, OtherInteger(old, choice))
      SEPSET_CHANGE(UINT64, UInt64, OtherInteger(old, choice))
      SEPSET_CHANGE(ENUM, EnumValue, OtherInteger(old, choice))
      SEPSET_CHANGE(DOUBLE, Double, OtherDouble(old, choice))
      SEPSET_CHANGE(FLOAT, Float, OtherDouble(old, choice))
      SEPSET_CHANGE(BOOL, Bool, !old)
      SEPSET_CHANGE(STRING, String, OtherText(field, old, words_, choice))
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return Editor(*this).ChangeMessage(
            index == kSingular ? *r.MutableMessage(&message, &field)
            : append           ? *r.AddMessage(&message, &field)
                               : *r.MutableRepeatedMessage(&message, &field, index));
    }
#undef SEPSET_CHANGE
  }

  const Edit& edit_;
  const Words& words_;
  uint8_t depth_ = 0;
};

}  // namespace

void Apply(const Edit& edit, const Words& words, Message& message) {
  Editor(edit, words).ChangeMessage(message);
}

}  // namespace sepset::fuzz
