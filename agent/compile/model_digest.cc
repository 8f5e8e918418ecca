#include "agent/compile/model_digest.h"

#include <openssl/evp.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <span>

#include "agent/compile/tie_check.h"

namespace sepset {
namespace {

class Sha256 {
 public:
  Sha256() { EVP_DigestInit(context_.get(), EVP_sha256()); }

  // Each list goes in with its length, so that no two models give the same bytes.
  template <typename List>
  void Add(const List& list) {
    const auto bytes = std::as_bytes(std::span(list));
    const std::string length = std::to_string(bytes.size()) + ':';
    EVP_DigestUpdate(context_.get(), length.data(), length.size());
    EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  }

  std::string Finish() {
    std::string digest(EVP_MD_get_size(EVP_sha256()), '\0');
    EVP_DigestFinal(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
    return digest;
  }

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

void AddGraph(const Model& model, Sha256& digest) {
  std::vector<VariableId> by_name(model.variables.size());
  std::iota(by_name.begin(), by_name.end(), 0);
  SortByName(model, by_name);
  std::vector<Node> rank(by_name.size());
  for (size_t i = 0; i < by_name.size(); ++i) rank[by_name[i]] = static_cast<Node>(i);

  std::vector<Edge> edges;
  edges.reserve(model.edges.size());
  for (const auto& [a, b] : model.edges) {
    edges.push_back({std::min(rank[a], rank[b]), std::max(rank[a], rank[b])});
  }
  for (const VariableId id : by_name) {
    digest.Add(model.variables[id].name);
    for (const VariableId parent : model.variables[id].parents) {
      edges.push_back({rank[parent], rank[id]});
    }
  }
  std::ranges::sort(edges);
  digest.Add(edges);
}

}  // namespace

std::string StructureDigest(const Structure& structure) {
  const Neighbourhood& neighbourhood = *structure.neighbourhood;
  const Model& model = neighbourhood.model();
  Sha256 digest;
  digest.Add(std::string_view(model.kind == Model::Kind::kBareGraph ? "graph" : "network"));
  AddGraph(model, digest);
  for (const VariableId id : neighbourhood.shared()) {
    const Variable& variable = model.variables[id];
    const bool placeholder = NamedTableOwner(neighbourhood, id) == nullptr && IsUniform(variable);
    digest.Add(fmt::format("{} {}", variable.states.size(), placeholder));
    for (const int state : StatesByName(variable)) digest.Add(variable.states[state]);
  }
  if (model.kind == Model::Kind::kNetwork) {
    for (const VariableId id : structure.tied) digest.Add(TableByName(model, id));
  }
  return digest.Finish();
}

std::string WholeModelDigest(const Model& model) {
  Sha256 digest;
  digest.Add(model.edges);
  for (const Variable& variable : model.variables) {
    digest.Add(variable.name);
    digest.Add(variable.parents);
    digest.Add(variable.table);
    digest.Add(std::to_string(variable.states.size()));
    for (const std::string& state : variable.states) digest.Add(state);
  }
  return digest.Finish();
}

}  // namespace sepset
