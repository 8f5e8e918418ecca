// What the readers of XMLBIF and XDSL share.
#pragma once

#include <pugixml.hpp>
#include <string_view>
#include <vector>

#include "common/model/formats/source.h"
#include "common/model/model.h"

namespace sepset::formats {

// Tokens point into the document.
class XmlFile {
 public:
  explicit XmlFile(const Source& source) : source_(source) {}

  absl::Status Parse();

  const Source& source() const { return source_; }
  pugi::xml_node root() const { return document_.document_element(); }

  // Where the element stands in the source.
  size_t At(pugi::xml_node element) const { return Offset(element.offset_debug()); }
  // The element's text without padding.
  Token Text(pugi::xml_node element) const;
  std::vector<Token> Words(pugi::xml_node element) const;
  // Appends the numbers in the element, which belongs to `variable`.
  absl::Status Numbers(pugi::xml_node element, const Token& variable,
                       std::vector<double>& numbers) const;

 private:
  size_t Offset(ptrdiff_t parsed) const;

  const Source& source_;
  pugi::xml_document document_;
  // pugixml converts a Latin-1 source to UTF-8, and gives offsets in that. These are the offsets of
  // the characters that grew to two bytes, with which Offset converts back.
  std::vector<ptrdiff_t> two_byte_offsets_;
};

// Whether the element has this name, in any letter case.
bool Is(pugi::xml_node element, std::string_view name);
// The first child that Is `name`, or a null node.
pugi::xml_node Child(pugi::xml_node element, std::string_view name);

absl::StatusOr<Model> ReadXmlBif(const XmlFile& file);
absl::StatusOr<Model> ReadXdsl(const XmlFile& file);

}  // namespace sepset::formats
