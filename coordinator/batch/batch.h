// Answers many independent cases in one communication.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "common/cli/answer_format.h"
#include "common/model/evidence.h"
#include "coordinator/batch/catalogue.h"
#include "coordinator/batch/interpretations.h"
#include "coordinator/fleet/fleet.h"
#include "coordinator/fleet/rooted_tree.h"

namespace sepset {

// Each agent's answers to the same cases.
class BatchAnswers {
 public:
  // `catalogue` must outlive the answers.
  BatchAnswers(int cases, std::vector<v1::TakeAnswersResponse> agents, const Catalogue& catalogue)
      : cases_(cases), agents_(std::move(agents)), interpretations_(catalogue, agents_) {}

  int size() const { return cases_; }
  // Nothing if the case is impossible. The result points into this object.
  std::optional<CaseAnswer> Case(int index) const;

 private:
  int cases_;
  std::vector<v1::TakeAnswersResponse> agents_;
  Interpretations interpretations_;
};

// Thread-safe; batches under way at the same time keep different agents busy.
class Batcher {
 public:
  // The fleet must be owned and compiled. All three references must outlive the batcher.
  Batcher(const Fleet& fleet, const RootedTree& tree, const Catalogue& catalogue,
          Catalogue::Selection queried, bool explain);

  // `cases` are in the catalogue's variables.
  absl::StatusOr<BatchAnswers> Answer(const Cases& cases);

 private:
  std::vector<v1::LoadCasesRequest> Deal(const Cases& cases, uint64_t batch) const;

  const Fleet& fleet_;
  const RootedTree& tree_;
  const Catalogue& catalogue_;
  const Catalogue::Selection queried_;
  const bool explain_;
  std::atomic<uint64_t> last_batch_ = 0;
};

}  // namespace sepset
