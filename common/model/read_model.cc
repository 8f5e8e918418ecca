#include "common/model/read_model.h"

#include <algorithm>

#include "common/base/input_file.h"
#include "common/base/text.h"
#include "common/model/formats/readers.h"
#include "common/model/limits.h"

namespace sepset {
namespace {

// Weka and JavaBayes save XMLBIF as ".bif" too.
absl::StatusOr<Model> ReadEitherBif(const formats::Source& source) {
  return formats::ReadBif(source);
}

struct Format {
  std::string_view extension;
  absl::StatusOr<Model> (*read)(const formats::Source&);
};

constexpr Format kFormats[] = {
    {".bif", ReadEitherBif},     {".net", formats::ReadNet},     {".hugin", formats::ReadNet},
    {".oobn", formats::ReadNet}, {".graph", formats::ReadGraph},
};

const Format* FormatOf(const std::filesystem::path& path) {
  const Format* format = std::ranges::find(kFormats, FormatExtension(path), &Format::extension);
  return format == std::end(kFormats) ? nullptr : format;
}

}  // namespace

absl::StatusOr<Model> ReadModel(const std::filesystem::path& path) {
  const Format* format = FormatOf(path);
  if (format == nullptr) {
    std::string known;
    for (const Format& each : kFormats) known += fmt::format("{} ", each.extension);
    return InvalidArgument("{}: a model's file name ends in one of {}and then perhaps .gz",
                           path.string(), known);
  }
  SEPSET_ASSIGN_OR_RETURN(std::string text, ReadText(path, kMaxModelBytes));
  return format->read({path.string(), std::move(text)});
}

bool IsModelFile(const std::filesystem::path& path) { return FormatOf(path) != nullptr; }

}  // namespace sepset
