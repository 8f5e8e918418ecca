// Reads a model in any of the formats of docs/formats.md.
#pragma once

#include <filesystem>
#include <string>

#include "common/base/status.h"
#include "common/model/model.h"

namespace sepset {

// The extension, in any letter case and before an optional ".gz", gives the format. An error in
// the contents starts with "FILE:LINE: ". It may name private variables, so it is for the owner.
absl::StatusOr<Model> ReadModel(const std::filesystem::path& path);

// Whether the extension is that of a model.
bool IsModelFile(const std::filesystem::path& path);

// Those extensions, for a message.
std::string ModelExtensions();

}  // namespace sepset
