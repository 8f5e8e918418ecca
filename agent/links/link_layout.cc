#include "agent/links/link_layout.h"

#include <absl/container/flat_hash_map.h>

#include "agent/links/link.h"

namespace sepset {

std::shared_ptr<const v1::LinkLayout> LayoutOf(const Model& model,
                                               std::span<const VariableId> shared,
                                               std::span<const JunctionTree::Clique> linkages) {
  auto layout = std::make_shared<v1::LinkLayout>();
  absl::flat_hash_map<VariableId, int> places;
  for (const VariableId id : shared) {
    places[id] = layout->variables_size();
    const Variable& variable = model.variables[id];
    v1::LinkLayout::Variable& named = *layout->add_variables();
    named.set_name(variable.name);
    for (const int state : StatesByName(variable)) named.add_states(variable.states[state]);
  }
  for (const JunctionTree::Clique& clique : linkages) {
    v1::LinkLayout::Linkage& linkage = *layout->add_linkages();
    for (const Node node : clique.nodes) linkage.add_variables(places.at(node));
    for (const Node node : clique.separator) linkage.add_separator(places.at(node));
  }
  // An empty d-sepset still has a table, of one entry.
  if (linkages.empty()) layout->add_linkages();
  return layout;
}

}  // namespace sepset
