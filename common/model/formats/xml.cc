#include "common/model/formats/xml.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <new>

#include "common/model/formats/readers.h"
#include "common/model/formats/scanner.h"

namespace sepset::formats {

absl::Status XmlFile::Parse() {
  const std::string& text = source_.text;
  const pugi::xml_parse_result result = document_.load_buffer(text.data(), text.size());
  if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
  if (result.encoding == pugi::encoding_latin1) {
    for (size_t i = 0; i < text.size(); ++i) {
      if (!absl::ascii_isascii(text[i])) two_byte_offsets_.push_back(i + two_byte_offsets_.size());
    }
  }
  if (result) return absl::OkStatus();
  return source_.Error(Offset(result.offset), "this is not valid XML: {}",
                       Fold(result.description()));
}

size_t XmlFile::Offset(ptrdiff_t parsed) const {
  return std::max<ptrdiff_t>(parsed, 0) -
         (std::ranges::lower_bound(two_byte_offsets_, parsed) - two_byte_offsets_.begin());
}

Token XmlFile::Text(pugi::xml_node element) const {
  return {Trim(element.child_value()), At(element)};
}

std::vector<Token> XmlFile::Words(pugi::xml_node element) const {
  std::vector<Token> words;
  // Comments divide the text into several children.
  for (const pugi::xml_node piece : element) SplitWords({piece.value(), At(piece)}, words);
  return words;
}

absl::Status XmlFile::Numbers(pugi::xml_node element, const Token& variable,
                              std::vector<double>& numbers) const {
  const auto separates = [](char c) { return IsSpace(c) || c == ','; };
  for (const pugi::xml_node piece : element) {
    const std::string_view text = piece.value();
    const char* const end = text.data() + text.size();
    for (const char* next = text.data(); (next = std::find_if_not(next, end, separates)) != end;) {
      const char* stop = ScanNumber(next, end, numbers.emplace_back());
      if (stop != end && !separates(*stop)) {
        return source_.Error(At(piece) + (next - text.data()),
                             "expected a number for {}, but found {}", Quoted(variable.text),
                             Quoted({next, std::find_if(next, end, separates)}));
      }
      next = stop;
    }
  }
  return absl::OkStatus();
}

bool Is(pugi::xml_node element, std::string_view name) {
  return absl::EqualsIgnoreCase(element.name(), {name.data(), name.size()});
}

pugi::xml_node Child(pugi::xml_node element, std::string_view name) {
  return element.find_child([&](pugi::xml_node child) { return Is(child, name); });
}

absl::StatusOr<Model> ReadXml(const Source& source) {
  XmlFile file(source);
  SEPSET_RETURN_IF_ERROR(file.Parse());
  if (Is(file.root(), "bif")) return ReadXmlBif(file);
  if (Is(file.root(), "smile")) return ReadXdsl(file);
  return source.Error(file.At(file.root()),
                      "the root element is {}, but XMLBIF has \"BIF\" and XDSL has \"smile\"",
                      Quoted(file.root().name()));
}

}  // namespace sepset::formats
