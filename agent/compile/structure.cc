#include "agent/compile/structure.h"

#include <string>

#include "agent/compile/compilation.h"
#include "agent/compile/model_digest.h"
#include "agent/compile/placeholders.h"

namespace sepset {
namespace {

// For a compilation that release 0.1 stored, which does not say which tables are tied.
std::vector<VariableId> PossiblyTied(const Neighbourhood& neighbourhood) {
  std::vector<VariableId> tied = neighbourhood.shared();
  if (neighbourhood.configuration().has_sensing()) return tied;
  std::erase_if(tied, [&](VariableId id) {
    return IsUniform(neighbourhood.model().variables[id]) || HasHiddenTable(neighbourhood, id) ||
           NamedTableOwner(neighbourhood, id) != nullptr;
  });
  return tied;
}

}  // namespace

void NameEdges(const Model& model, const std::vector<Edge>& edges,
               google::protobuf::RepeatedPtrField<v1::Edge>* named) {
  for (const Edge& edge : edges) {
    const auto& [a, b] = std::minmax(model.variables[edge.a].name, model.variables[edge.b].name);
    v1::Edge& added = *named->Add();
    added.set_a(a);
    added.set_b(b);
  }
}

v1::StoredCompilation ToStored(const Structure& structure) {
  const Neighbourhood& neighbourhood = *structure.neighbourhood;
  const Model& model = neighbourhood.model();
  v1::StoredCompilation stored;
  *stored.mutable_configuration() = neighbourhood.configuration();
  stored.set_structure_digest(StructureDigest(structure));
  for (const VariableId variable : structure.tied) stored.add_tied(model.variables[variable].name);
  for (const VariableId variable : structure.accepted_placeholders) {
    stored.add_accepted_placeholders(model.variables[variable].name);
  }
  for (const VariableId variable : neighbourhood.shared()) {
    if (!structure.uses_own_table[variable]) stored.add_ceded(model.variables[variable].name);
  }
  NameEdges(model, structure.moral_edges, stored.mutable_moral_edges());
  NameEdges(model, structure.fill_ins, stored.mutable_fill_ins());
  if (structure.parent != kNoLink) {
    stored.set_parent(neighbourhood.link(structure.parent).neighbour());
  }
  return stored;
}

absl::StatusOr<Structure> FromStored(const Model& model, const AgentOptions& options,
                                     const v1::StoredCompilation& stored) {
  Structure structure;
  SEPSET_ASSIGN_OR_RETURN(structure.neighbourhood,
                          Neighbourhood::Create(model, options, stored.configuration()));
  SEPSET_RETURN_IF_ERROR(CheckConsent(*structure.neighbourhood));
  structure.parent = structure.neighbourhood->LinkTo(stored.parent());

  const VariableIds ids = IdsByName(model);
  bool known = true;
  const auto id = [&](const std::string& name) {
    const auto found = ids.find(name);
    known &= found != ids.end();
    return known ? found->second : 0;
  };
  structure.uses_own_table.assign(model.variables.size(), true);
  for (const std::string& name : stored.ceded()) structure.uses_own_table[id(name)] = false;
  for (const v1::Edge& edge : stored.moral_edges()) {
    structure.moral_edges.push_back({id(edge.a()), id(edge.b())});
  }
  for (const v1::Edge& edge : stored.fill_ins()) {
    structure.fill_ins.push_back({id(edge.a()), id(edge.b())});
  }
  for (const std::string& name : stored.tied()) structure.tied.push_back(id(name));
  for (const std::string& name : stored.accepted_placeholders()) {
    structure.accepted_placeholders.push_back(id(name));
  }

  if (stored.structure_digest().empty()) {
    if (!known || stored.model_digest() != WholeModelDigest(model)) {
      return FailedPrecondition("the model has changed since it was compiled");
    }
    structure.tied = PossiblyTied(*structure.neighbourhood);
    for (const auto& [neighbour, names] : options.policy.shared) {
      for (const std::string& name : names) {
        if (IsUniform(model.variables[id(name)]))
          structure.accepted_placeholders.push_back(id(name));
      }
    }
  } else if (!known || stored.structure_digest() != StructureDigest(structure)) {
    return FailedPrecondition(
        "the model has changed since it was compiled: in its variables or arcs, or in a shared "
        "variable's states, placeholder or a table that another agent has too");
  }
  if (!stored.configuration().has_sensing()) {
    SEPSET_ASSIGN_OR_RETURN(
        structure.unlinked_placeholders,
        RecheckPlaceholders(*structure.neighbourhood, structure.accepted_placeholders));
  }
  return structure;
}

}  // namespace sepset
