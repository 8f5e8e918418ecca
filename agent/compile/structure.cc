#include "agent/compile/structure.h"

#include <openssl/evp.h>

#include <memory>
#include <span>
#include <string>

#include "agent/compile/compilation.h"

namespace sepset {
namespace {

std::string Digest(const Model& model) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  EVP_DigestInit(context.get(), EVP_sha256());
  // Each list goes in with its length, so that no two models give the same bytes.
  const auto add = [&](const auto& list) {
    const auto bytes = std::as_bytes(std::span(list));
    const std::string length = std::to_string(bytes.size()) + ':';
    EVP_DigestUpdate(context.get(), length.data(), length.size());
    EVP_DigestUpdate(context.get(), bytes.data(), bytes.size());
  };
  add(model.edges);
  for (const Variable& variable : model.variables) {
    add(variable.name);
    add(variable.parents);
    add(variable.table);
    add(std::to_string(variable.states.size()));
    for (const std::string& state : variable.states) add(state);
  }
  std::string digest(EVP_MD_get_size(EVP_sha256()), '\0');
  EVP_DigestFinal(context.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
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
  stored.set_model_digest(Digest(model));
  for (const VariableId variable : neighbourhood.shared()) {
    if (!structure.table_counts[variable]) stored.add_ceded(model.variables[variable].name);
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
  if (stored.model_digest() != Digest(model)) {
    return FailedPrecondition("the model has changed since it was compiled");
  }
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
  structure.table_counts.assign(model.variables.size(), true);
  for (const std::string& name : stored.ceded()) structure.table_counts[id(name)] = false;
  for (const v1::Edge& edge : stored.moral_edges()) {
    structure.moral_edges.push_back({id(edge.a()), id(edge.b())});
  }
  for (const v1::Edge& edge : stored.fill_ins()) {
    structure.fill_ins.push_back({id(edge.a()), id(edge.b())});
  }
  if (!known) return DataLoss("the stored compilation is damaged");
  return structure;
}

}  // namespace sepset
