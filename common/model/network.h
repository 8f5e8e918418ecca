// Between the library's Network, which names each parent, and the Model that agents work on.
#pragma once

#include "common/base/status.h"
#include "common/model/model.h"
#include "sepset/network.h"

namespace sepset {

// Makes the same checks as the readers of files.
absl::StatusOr<Model> ToModel(const Network& network);

Network ToNetwork(const Model& model);

}  // namespace sepset
