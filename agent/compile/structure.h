// The outcome of the cooperative steps, from which an agent can build everything else alone.
#pragma once

#include <memory>
#include <vector>

#include "agent/links/neighbourhood.h"
#include "common/graph/graph.h"
#include "sepset/v1/stored.pb.h"

namespace sepset {

struct Structure {
  std::shared_ptr<const Neighbourhood> neighbourhood;
  std::vector<bool> uses_own_table;  // By variable: whether this agent's table is the one.
  std::vector<Edge> moral_edges;
  std::vector<Edge> fill_ins;
  int parent = kNoLink;          // The link towards the root.
  std::vector<VariableId> tied;  // Shared variables whose table was found equal to another agent's.
  std::vector<VariableId> unlinked_placeholders;  // As CheckPlaceholders returns them.
  std::vector<VariableId> accepted_placeholders;  // As in v1::StoredCompilation.
};

void NameEdges(const Model& model, const std::vector<Edge>& edges,
               google::protobuf::RepeatedPtrField<v1::Edge>* named);

v1::StoredCompilation ToStored(const Structure& structure);

// Fails if the policy no longer allows the compilation, or the model has changed in a way that the
// other agents would have to verify. Its numbers may change, apart from those of a tied table.
absl::StatusOr<Structure> FromStored(const Model& model, const AgentOptions& options,
                                     const v1::StoredCompilation& stored);

}  // namespace sepset
