// Paths that are written into files. Symbolic links are resolved in the folders but never in the
// file name, whose extension gives the format, and which its owner may later point elsewhere.
#pragma once

#include <filesystem>

namespace sepset {

// A path to the same file that does not depend on the working folder.
std::filesystem::path AbsolutePath(const std::filesystem::path& path);

// A path to the same file that is relative to `folder`.
std::filesystem::path RelativePath(const std::filesystem::path& folder,
                                   const std::filesystem::path& path);

}  // namespace sepset
