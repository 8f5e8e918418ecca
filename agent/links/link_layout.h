// Names what the numbers on a link stand for, for the audit record.
#pragma once

#include <memory>
#include <span>

#include "common/graph/junction_tree.h"
#include "common/model/model.h"
#include "sepset/v1/audit.pb.h"

namespace sepset {

// `shared` is in name order, and holds the nodes of every linkage.
std::shared_ptr<const v1::LinkLayout> LayoutOf(const Model& model,
                                               std::span<const VariableId> shared,
                                               std::span<const JunctionTree::Clique> linkages);

}  // namespace sepset
