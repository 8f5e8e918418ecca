// Writes the files that users ask for.
#pragma once

#include <filesystem>
#include <string_view>

#include "common/base/status.h"

namespace sepset {

// Creates the file and its folders, or replaces what it holds.
absl::Status WriteText(const std::filesystem::path& path, std::string_view text);

// Fails if the file exists, unless the user gave --force.
absl::Status CheckMayWrite(const std::filesystem::path& path, bool force);

}  // namespace sepset
