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

// Writes `files` and removes the files named in `surplus`, or fails and leaves the folder as it
// was. The last of `files` is absent while the others change, so that even a crash leaves no mix of
// old and new that could pass for a whole. A replaced file's permissions are kept.
absl::Status ReplaceFiles(const std::filesystem::path& folder, const std::vector<NewFile>& files,
                          const std::vector<std::filesystem::path>& surplus);

}  // namespace sepset
