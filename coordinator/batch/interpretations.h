// What is particular to the cases of a sensing system.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/cli/csv_format.h"
#include "common/model/evidence.h"
#include "coordinator/batch/catalogue.h"

namespace sepset {

// An event that is observed is known to every agent, whichever data reaches it. A finding, unlike a
// likelihood, may be counted any number of times.
void DealToEveryCopy(const Catalogue& catalogue, const Finding& finding,
                     std::vector<v1::LoadCasesRequest>& requests);

// The agents may differ on an event, so each has columns of its own.
CsvFormat SensingCsv(const Catalogue& catalogue, const Catalogue::Selection& selection,
                     bool explained);

// Adds each agent's interpretation and coverage to the answers of one batch. It does nothing in the
// exact mode.
class Interpretations {
 public:
  // `catalogue` must outlive the object.
  Interpretations(const Catalogue& catalogue, std::span<const v1::TakeAnswersResponse> answers);

  // False if the case is impossible, which need not show at every agent.
  bool Complete(std::span<const v1::TakeAnswersResponse> answers, int index,
                CaseAnswer& answer) const;

 private:
  struct Part {
    std::vector<const v1::DescribeResponse::Variable*> decided;
    std::shared_ptr<const Remarks> coverage;
  };

  std::vector<Part> parts_;
  bool exact_ = true;
};

}  // namespace sepset
