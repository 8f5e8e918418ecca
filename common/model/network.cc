#include "common/model/network.h"

#include <utility>

#include "common/model/formats/network_builder.h"

namespace sepset {
namespace {

std::vector<formats::Token> TokensOf(const std::vector<std::string>& names) {
  std::vector<formats::Token> tokens;
  tokens.reserve(names.size());
  for (const std::string& name : names) tokens.push_back({name});
  return tokens;
}

}  // namespace

absl::StatusOr<Model> ToModel(const Network& network) {
  if (network.variables.empty()) return InvalidArgument("the network has no variables");
  const formats::Source no_file;
  formats::NetworkBuilder builder(no_file);
  for (const Network::Variable& variable : network.variables) {
    SEPSET_RETURN_IF_ERROR(builder.AddVariable({variable.name}, TokensOf(variable.states)));
  }
  for (const Network::Variable& variable : network.variables) {
    formats::TableDraft draft{
        .child = {variable.name}, .parents = TokensOf(variable.parents), .numbers = variable.table};
    draft.EndPart(formats::TableDraft::Part::Kind::kChildFastest, /*at=*/0);
    SEPSET_RETURN_IF_ERROR(builder.AddTable(draft));
  }
  return std::move(builder).Finish();
}

Network ToNetwork(const Model& model) {
  Network network;
  for (const Variable& variable : model.variables) {
    network.variables.push_back({variable.name, variable.states, {}, variable.table});
    for (const VariableId parent : variable.parents) {
      network.variables.back().parents.push_back(model.variables[parent].name);
    }
  }
  return network;
}

}  // namespace sepset
