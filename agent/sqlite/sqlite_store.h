// The store, as files in the state folder.
#pragma once

#include <filesystem>
#include <memory>

#include "agent/base/store.h"

namespace sepset {

// Creates the folder and the store if there is none, and keeps other daemons out until it is
// destroyed. A store that is damaged, or in a newer format, is refused and left as it is.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::filesystem::path& folder);

}  // namespace sepset
