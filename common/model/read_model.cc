#include "common/model/read_model.h"

#include <algorithm>
#include <new>

#include "common/base/input_file.h"
#include "common/base/text.h"
#include "common/model/formats/readers.h"
#include "common/model/limits.h"

namespace sepset {
namespace {

struct Format {
  std::string_view extension;
  absl::StatusOr<Model> (*read)(const formats::Source&);
};

constexpr Format kFormats[] = {
    {".bif", formats::ReadBif},    {".net", formats::ReadNet},  {".hugin", formats::ReadNet},
    {".oobn", formats::ReadNet},   {".xml", formats::ReadXml},  {".xmlbif", formats::ReadXml},
    {".bifxml", formats::ReadXml}, {".xbif", formats::ReadXml}, {".xml03", formats::ReadXml},
    {".xdsl", formats::ReadXml},   {".uai", formats::ReadUai},  {".graph", formats::ReadGraph},
};

const Format* FormatOf(const std::filesystem::path& path) {
  const Format* format = std::ranges::find(kFormats, FormatExtension(path), &Format::extension);
  return format == std::end(kFormats) ? nullptr : format;
}

}  // namespace

absl::StatusOr<Model> ReadModel(const std::filesystem::path& path) try {
  const Format* format = FormatOf(path);
  if (format == nullptr) {
    return InvalidArgument("{}: a model's file name ends in one of {}", path.string(),
                           ModelExtensions());
  }
  formats::Source source{path.string()};
  SEPSET_ASSIGN_OR_RETURN(source.text, ReadText(path, kMaxModelBytes));
  // Weka and JavaBayes save XMLBIF as ".bif" too.
  if (format->read == formats::ReadXml ||
      (format->read == formats::ReadBif && Trim(source.text).starts_with('<'))) {
    return formats::ReadXml(source);
  }
  if (const size_t null = source.text.find('\0'); null != std::string::npos) {
    return source.Locate(null, NotUtf8Text());
  }
  return format->read(source);
} catch (const std::bad_alloc&) {
  return ResourceExhausted("{}: there is not enough memory to read the model", path.string());
}

std::string ModelExtensions() {
  std::string list;
  for (const Format& format : kFormats) list += fmt::format("{}, ", format.extension);
  return list + "perhaps followed by .gz";
}

bool IsModelFile(const std::filesystem::path& path) { return FormatOf(path) != nullptr; }

}  // namespace sepset
