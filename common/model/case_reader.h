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

  // For the user, once the file has been read: which rows were not taken as cases though they may
  // have been meant so. Empty if there were none.
  virtual std::string Warning() const { return {}; }

 private:
  // Appends the findings of the next case, or returns false at the end.
  virtual absl::StatusOr<bool> ReadCase(std::vector<Finding>& findings) = 0;

  absl::Status status_;
};

// Roughly how many cases the file holds, from its first piece. It reads nothing from a pipe, and
// guesses a thousand.
double EstimateCaseCount(const std::filesystem::path& path);

}  // namespace sepset
