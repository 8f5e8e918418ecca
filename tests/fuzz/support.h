// What the fuzz targets share.
#pragma once

#include <filesystem>
#include <source_location>
#include <string_view>

#include "common/base/status.h"
#include "common/model/model.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size);

namespace sepset::fuzz {

// Aborts unless the property holds.
void Require(bool holds, std::string_view detail = {},
             std::source_location where = std::source_location::current());

// A file that holds `bytes` until the next call, and has this name in a folder of the process's.
std::filesystem::path AsFile(std::string_view name, std::string_view bytes);

// A message must be UTF-8, as gRPC and JSON need, whatever the input held.
void RequireReadable(const absl::Status& refusal);
// The same, and it must start with the file's name.
void RequireLocated(const absl::Status& refusal, const std::filesystem::path& file);

// The bytes must be refused, or give a model that keeps the promises of model.h and that survives
// being saved.
void CheckModelFile(std::string_view name, std::string_view bytes);

}  // namespace sepset::fuzz
