// One reader for each format of cases.
#pragma once

#include <memory>

#include "common/model/case_reader.h"
#include "common/model/formats/line_reader.h"

namespace sepset::formats {

absl::StatusOr<std::unique_ptr<CaseReader>> OpenCsv(LineReader lines, const Vocabulary& vocabulary);
absl::StatusOr<std::unique_ptr<CaseReader>> OpenEvid(LineReader lines,
                                                     const Vocabulary& vocabulary);

}  // namespace sepset::formats
