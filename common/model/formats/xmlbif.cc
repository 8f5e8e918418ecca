// Cozman's XMLBIF. Version 0.3 has OUTCOME and DEFINITION, whose TABLE has the child fastest;
// version 0.2 has VALUE and PROBABILITY, whose TABLE has the child slowest.

#include <algorithm>

#include "common/base/text.h"
#include "common/model/formats/network_builder.h"
#include "common/model/formats/xml.h"

namespace sepset::formats {
namespace {

using Kind = TableDraft::Part::Kind;

bool IsState(pugi::xml_node element) { return Is(element, "outcome") || Is(element, "value"); }

absl::Status ReadVariable(const XmlFile& file, pugi::xml_node variable, NetworkBuilder& builder) {
  const Token name = {file.Text(Child(variable, "name")).text, file.At(variable)};
  const pugi::xml_attribute attribute =
      variable.find_attribute([](pugi::xml_attribute each) { return Fold(each.name()) == "type"; });
  for (const std::string& type :
       {Fold(attribute.value()), Fold(Child(variable, "type").child_value())}) {
    if (!type.empty() && type != "nature" && type != "chance" && type != "discrete") {
      return file.source().Unsupported(name, "of type " + Quoted(type));
    }
  }
  std::vector<Token> states;
  for (const pugi::xml_node child : variable) {
    if (IsState(child)) states.push_back(file.Text(child));
  }
  return builder.AddVariable(name, states);
}

absl::Status ReadTable(const XmlFile& file, pugi::xml_node table, TableDraft& draft) {
  if (std::count_if(table.begin(), table.end(),
                    [](pugi::xml_node child) { return Is(child, "for"); }) != 1) {
    return file.source().Error(file.At(table), "a {} needs exactly one FOR", table.name());
  }
  draft.Reset(file.Text(Child(table, "for")));
  for (const pugi::xml_node child : table) {
    if (Is(child, "given")) {
      draft.parents.push_back(file.Text(child));
    } else if (Is(child, "table")) {
      SEPSET_RETURN_IF_ERROR(file.Numbers(child, draft.child, draft.numbers));
      draft.EndPart(Is(table, "definition") ? Kind::kChildFastest : Kind::kChildSlowest,
                    file.At(child));
    } else if (Is(child, "entry") || Is(child, "default")) {
      for (const pugi::xml_node label : child) {
        if (IsState(label)) draft.labels.push_back(file.Text(label));
      }
      SEPSET_RETURN_IF_ERROR(file.Numbers(Child(child, "table"), draft.child, draft.numbers));
      draft.EndPart(Is(child, "entry") ? Kind::kRow : Kind::kDefault, file.At(child));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Model> ReadXmlBif(const XmlFile& file) {
  const pugi::xml_node network = Child(file.root(), "network");
  if (const pugi::xml_node second = network.next_sibling(network.name())) {
    return file.source().Error(file.At(second), "a second network starts here; keep one to a file");
  }
  NetworkBuilder builder(file.source());
  TableDraft draft;
  for (const pugi::xml_node element : network) {
    if (Is(element, "variable")) {
      SEPSET_RETURN_IF_ERROR(ReadVariable(file, element, builder));
    } else if (Is(element, "definition") || Is(element, "probability")) {
      SEPSET_RETURN_IF_ERROR(ReadTable(file, element, draft));
      SEPSET_RETURN_IF_ERROR(builder.AddTable(draft));
    }
  }
  return std::move(builder).Finish();
}

}  // namespace sepset::formats
