// An agent's end of a hyperlink.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/graph/graph.h"
#include "common/model/model.h"
#include "sepset/v1/peer.pb.h"

namespace sepset {

// Stands for the caller's link when the caller is the coordinator, and for the root's parent.
inline constexpr int kNoLink = -1;

using VariableIds = absl::flat_hash_map<std::string_view, VariableId>;

class Link {
 public:
  // `model` must outlive the link.
  Link(const Model& model, std::string neighbour, std::vector<VariableId> shared);

  const std::string& neighbour() const { return neighbour_; }
  // The d-sepset in name order, on which both ends agree.
  const std::vector<VariableId>& shared() const { return shared_; }

  bool Shares(std::string_view name) const { return ids_.contains(name); }
  bool Shares(VariableId variable) const { return Shares(model_->variables[variable].name); }
  // `name` must be shared, as the gate ensures of every message.
  VariableId Id(std::string_view name) const { return ids_.at(name); }

  // The edges of `graph` within the d-sepset.
  v1::Edges Restrict(const Graph& graph) const;
  std::vector<Edge> Resolve(const v1::Edges& edges) const;

 private:
  const Model* model_;
  std::string neighbour_;
  std::vector<VariableId> shared_;
  VariableIds ids_;
};

// The keys point into the model.
VariableIds IdsByName(const Model& model);

// Sorts variables of `model` by name.
void SortByName(const Model& model, std::vector<VariableId>& variables);

// The variable's states in name order, which is the order on every link.
std::vector<int> StatesByName(const Variable& variable);

}  // namespace sepset
