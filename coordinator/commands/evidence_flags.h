// The evidence that `sepset run` is given.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/model/evidence.h"
#include "common/model/model.h"
#include "common/model/vocabulary.h"
#include "sepset/query.h"

namespace sepset {

struct EvidenceFlags {
  bool empty() const { return observations.empty() && likelihoods.empty() && cases.empty(); }
  double ExpectedCases() const;

  // What is on the command line, as one case.
  absl::StatusOr<Cases> Given(const Vocabulary& vocabulary) const;
  // The same together with the file's case, of which there must be just one. Sets `warning` to the
  // file's.
  absl::StatusOr<Cases> SingleCase(const Vocabulary& vocabulary, std::string& warning) const;
  // The findings that hold in every case. Faults in them are left to be reported when the evidence
  // is entered.
  std::vector<Finding> FixedFindings(const Model& model, std::string_view agent) const;

  std::vector<std::string> observations;
  std::vector<std::string> likelihoods;
  std::string cases;  // A file.
};

// One case, as the library takes it.
Evidence NamedEvidence(const Vocabulary& vocabulary, const Cases& one_case);

}  // namespace sepset
