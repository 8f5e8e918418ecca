#include "common/model/case_reader.h"

#include <algorithm>

#include "common/base/input_file.h"
#include "common/model/formats/case_readers.h"

namespace sepset {

absl::StatusOr<std::unique_ptr<CaseReader>> CaseReader::Open(const std::filesystem::path& path,
                                                             const Vocabulary& vocabulary) {
  SEPSET_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  const auto open = FormatExtension(path) == ".evid" ? formats::OpenEvid : formats::OpenCsv;
  return open(formats::LineReader(std::move(file)), vocabulary);
}

absl::StatusOr<Cases> CaseReader::Read(int max_cases) {
  Cases cases;
  while (status_.ok() && cases.size() < max_cases) {
    const size_t before = cases.findings.size();
    const absl::StatusOr<bool> found = ReadCase(cases.findings);
    if (!found.ok()) {
      status_ = found.status();
      cases.findings.resize(before);
    } else if (*found) {
      cases.EndCase();
    } else {
      break;
    }
  }
  if (cases.size() == 0) SEPSET_RETURN_IF_ERROR(status_);
  return cases;
}

double EstimateCaseCount(const std::filesystem::path& path) {
  constexpr double kGuess = 1000;
  constexpr size_t kSample = 256 << 10;
  std::error_code irregular;
  const size_t size = std::filesystem::file_size(path, irregular);
  if (irregular || path == "-") return kGuess;
  absl::StatusOr<InputFile> file = InputFile::Open(path);
  if (!file.ok()) return kGuess;
  std::string sample;
  const bool more = file->Append(kSample, sample).value_or(false);
  double lines = std::max(std::ranges::count(sample, '\n'), std::ranges::count(sample, '\r'));
  if (more) lines *= static_cast<double>(size) / std::max<size_t>(file->bytes_consumed(), 1);
  return std::max(lines - 1, 1.0);
}

}  // namespace sepset
