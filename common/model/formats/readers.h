// One reader for each format. They parse; NetworkBuilder validates.
#pragma once

#include "common/model/formats/source.h"
#include "common/model/model.h"

namespace sepset::formats {

absl::StatusOr<Model> ReadBif(const Source& source);
absl::StatusOr<Model> ReadNet(const Source& source);
absl::StatusOr<Model> ReadUai(const Source& source);
absl::StatusOr<Model> ReadGraph(const Source& source);
// XMLBIF or XDSL, as the root element says.
absl::StatusOr<Model> ReadXml(const Source& source);

}  // namespace sepset::formats
