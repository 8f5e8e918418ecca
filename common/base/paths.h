// Paths that are written into files. The last part always stays as it is: its extension gives the
// format, and it may be a link that its owner repoints.
#pragma once

#include <filesystem>

namespace sepset {

// The same from any working folder.
std::filesystem::path Anchored(const std::filesystem::path& path);

// As a file in `folder` must spell it.
std::filesystem::path SeenFrom(const std::filesystem::path& folder,
                               const std::filesystem::path& path);

}  // namespace sepset
