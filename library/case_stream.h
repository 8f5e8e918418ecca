// Cases stream in and results stream out, in order, with several batches under way in between.
#pragma once

#include <functional>

#include "common/base/status.h"
#include "common/model/evidence.h"
#include "library/batch_sizing.h"
#include "library/batcher.h"
#include "sepset/system.h"

namespace sepset {

struct CaseStream {
  // Gives the next batch, which is empty at the end.
  std::function<absl::StatusOr<Cases>()> read;
  const Batcher& batcher;
  const CaseWriter& writer;
  BatchSizing sizing;
};

// It stops at the first failure, once all that comes before it has been written.
absl::Status RunCaseStream(const CaseStream& stream);

}  // namespace sepset
