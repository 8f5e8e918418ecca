// Streams independent cases from a file, in constant memory. docs/formats.md has the rules.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "common/base/status.h"
#include "common/model/evidence.h"
#include "common/model/vocabulary.h"

namespace sepset {

class CaseReader {
 public:
  // Reads UAI evidence from a ".evid" file and CSV from any other, gzipped or not. "-" is standard
  // input. The reader keeps a copy of the vocabulary.
  static absl::StatusOr<std::unique_ptr<CaseReader>> Open(const std::filesystem::path& path,
                                                          const Vocabulary& vocabulary);
  virtual ~CaseReader() = default;

  // Up to `max_cases` cases, and none at the end. The cases above a faulty row are all returned
  // before its error, which starts with "FILE:LINE: " and is the result of every later call.
  absl::StatusOr<Cases> Read(int max_cases);

  // Once the file has been read, a warning about skipped rows that may have been meant as cases.
  // Empty if there were none.
  virtual std::string Warning() const { return {}; }

 private:
  // Appends the findings of the next case, or returns false at the end.
  virtual absl::StatusOr<bool> ReadCase(std::vector<Finding>& findings) = 0;

  absl::Status status_;
};

// Estimates the number of cases from the start of the file. For a pipe, which cannot be read twice,
// it guesses a thousand.
double EstimateCaseCount(const std::filesystem::path& path);

}  // namespace sepset
