// Changes several files of one folder together.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace sepset {

struct NewFile {
  std::filesystem::path name;
  std::string text;
};

// Writes `files` and removes the files named in `obsolete`, or fails and leaves the folder as it
// was. The last of `files` is taken away first and put in place last, so that even after a crash it
// is never found beside a mix of old and new files. A replaced file's permissions are kept.
absl::Status ReplaceFiles(const std::filesystem::path& folder, const std::vector<NewFile>& files,
                          const std::vector<std::filesystem::path>& obsolete);

}  // namespace sepset
